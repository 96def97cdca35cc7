#include "common/profile/counts_file.h"

#include <lz4.h>
#include <stdalign.h>

#include "common/base/cursor.h"
#include "common/base/parallel.h"
#include "common/profile/names.h"

#define BATCH_SIZE 256 // In functions.
#define CACHE_LINE 64
// No LZ4 block grows by more than this factor.
#define LZ4_GREATEST_RATIO 255
// Far more than a program can count to, and small enough that sums of counters do not overflow.
#define LARGEST_COUNTER ((uint64_t)1 << 52)

static struct bytes describe_functions(const struct image *image,
                                       const counted_function_vector *functions,
                                       struct arena *arena, uint64_t *counter_count) {
  function_name_vector names = function_names(image, arena);
  struct buffer description = {.arena = arena};
  vector_each (function, functions) {
    struct outline head = {0};
    outline_peek(function->outline, &head);
    buffer_uleb(&description, function->counter_count);
    buffer_integer(&description, function_name_hash(&names, head.address), sizeof(uint32_t));
    buffer_counted(&description, function->outline);
    buffer_counted(&description, function->tally_sites);
    *counter_count += function->counter_count;
  }
  return buffer_bytes(&description);
}

static uint32_t append_packed(struct buffer *out, struct bytes bytes) {
  int bound = LZ4_compressBound((int)bytes.size);
  char *room = (char *)buffer_extend(out, (size_t)bound);
  int size = LZ4_compress_default((const char *)bytes.data, room, (int)bytes.size, bound);
  out->size -= (size_t)(bound - size);
  return (uint32_t)size;
}

bool counts_front_build(const struct counts_origin *origin,
                        const counted_function_vector *functions, struct arena *arena,
                        struct bytes *front, struct error *error) {
  struct counts_header header = {
      .version = COUNTS_VERSION,
      .machine = origin->image->header.e_machine,
      .original_digest = {origin->digest.low, origin->digest.high},
      .build_id_size = (uint32_t)origin->image->build_id.size,
      .path_size = (uint32_t)strlen(origin->path),
  };
  memcpy(header.magic, COUNTS_MAGIC, sizeof header.magic);
  struct arena scratch = {0};
  struct bytes description =
      describe_functions(origin->image, functions, &scratch, &header.counter_count);
  if (description.size > LZ4_MAX_INPUT_SIZE) {
    arena_release(&scratch);
    return fail(error, "it has too much code to instrument");
  }

  struct buffer out = {.arena = arena};
  buffer_extend(&out, sizeof header);
  buffer_append(&out, origin->image->build_id.data, header.build_id_size);
  buffer_append(&out, origin->path, header.path_size);
  header.description_size = (uint32_t)description.size;
  header.packed_size = append_packed(&out, description);
  arena_release(&scratch);

  header.front_size = out.size;
  header.counters_offset = align_up(out.size, COUNTERS_ALIGNMENT);
  header.file_size = align_up(
      header.counters_offset + (header.counter_count + 1) * sizeof(uint64_t), COUNTERS_ALIGNMENT);
  memcpy(out.data, &header, sizeof header);
  *front = buffer_bytes(&out);
  struct digest identity = digest_of(*front);
  header.identity[0] = identity.low;
  header.identity[1] = identity.high;
  memcpy(out.data, &header, sizeof header);
  return true;
}

// What conservation of flow knows about one block.
struct balance {
  uint64_t in;
  uint64_t out;
  uint32_t unknown;     // How many of its edges have no count yet.
  uint32_t unknown_xor; // Their indices, combined: with one left, this is it.
};

static void toggle_unknown(struct balance *balances, uint32_t block, uint32_t edge, bool unknown) {
  if (block == OUTSIDE)
    return;
  balances[block].unknown += unknown ? 1 : UINT32_MAX;
  balances[block].unknown_xor ^= edge;
}

static void add_flow(struct balance *balances, const struct outline_edge *edge, uint64_t count) {
  if (edge->from != OUTSIDE)
    balances[edge->from].out = add_saturating(balances[edge->from].out, count);
  if (edge->to != OUTSIDE)
    balances[edge->to].in = add_saturating(balances[edge->to].in, count);
}

// The uncounted edges form a tree, which is taken apart from its leaves. Races and calls that never
// return break conservation, so a result may be negative; it is then taken for zero.
static void derive_edges(const struct outline *outline, uint64_t *counts, struct arena *arena) {
  struct balance *balances = arena_new_array(arena, struct balance, outline->blocks.count);
  for (uint32_t i = 0; i < outline->edges.count; i++) {
    const struct outline_edge *edge = &outline->edges.items[i];
    add_flow(balances, edge, counts[i]);
    if (!edge->counted) {
      toggle_unknown(balances, edge->from, i, true);
      toggle_unknown(balances, edge->to, i, true);
    }
  }
  for (uint32_t leaf = 0; leaf < outline->blocks.count; leaf++) {
    for (uint32_t block = leaf; block != OUTSIDE && balances[block].unknown == 1;) {
      const struct balance *balance = &balances[block];
      uint32_t index = balance->unknown_xor;
      const struct outline_edge *edge = &outline->edges.items[index];
      bool leaves = edge->from == block;
      uint64_t whole = leaves ? balance->in : balance->out;
      uint64_t known = leaves ? balance->out : balance->in;
      counts[index] = whole - min_u64(whole, known);
      add_flow(balances, edge, counts[index]);
      toggle_unknown(balances, edge->from, index, false);
      toggle_unknown(balances, edge->to, index, false);
      block = leaves ? edge->to : edge->from;
    }
  }
}

static void record_edge(const struct outline *outline, const struct outline_edge *edge,
                        uint64_t count, struct arena *arena, struct counts *counts) {
  const struct outline_block *blocks = outline->blocks.items;
  uint64_t to = edge->to == OUTSIDE ? edge->target : outline->address + blocks[edge->to].offset;
  if (!count || !to)
    return;
  if (edge->from == OUTSIDE)
    vector_push(arena, &counts->entries, (struct count){to, 0, count});
  else
    vector_push(arena, &counts->edges,
                (struct count){outline->address + blocks[edge->from].last, to, count});
}

// A target in another image lies at no fixed distance, and gives an address that means nothing.
static void read_tallies(const struct outline *outline, struct cursor *sites,
                         struct cursor *counters, struct arena *arena, struct counts *counts) {
  uint64_t site = outline->address;
  while (cursor_left(sites)) {
    site += cursor_uleb(sites);
    uint64_t distance = cursor_u64(counters);
    uint64_t lead = cursor_u64(counters);
    // In a race, the lead may have been caught below zero.
    if (lead && lead <= LARGEST_COUNTER && fits_signed((int64_t)distance, 32) &&
        (int64_t)(site - distance) > 0 && site - outline->address < outline->size)
      vector_push(arena, &counts->edges, (struct count){site, site - distance, lead});
  }
}

// A function that ran. Its counters are a copy: only the calling thread may be prepared for a file
// that shrinks while it is mapped.
struct executed_function {
  struct outlined_function outlined;
  struct cursor sites;
  struct cursor counters;
};

// Functions are read in batches, each into the counts of its lane.
struct reading {
  VECTOR(struct executed_function) functions;
  struct arena *arena;
  struct counts_file *file;
  struct lane {
    alignas(CACHE_LINE) struct arena arena;
    struct counts counts;
  } lanes[MOST_LANES];
};

static bool read_function(struct executed_function *function, struct arena *scratch,
                          struct lane *lane) {
  struct cursor sites = function->sites;
  struct cursor counters = function->counters;
  size_t first_edge = lane->counts.edges.count;
  struct outline outline;
  if (!outline_decode(function->outlined.outline, scratch, &outline))
    return false;
  uint64_t *counts = arena_new_array(scratch, uint64_t, outline.edges.count);
  for (size_t i = 0; i < outline.edges.count; i++)
    if (outline.edges.items[i].counted)
      counts[i] = min_u64(cursor_u64(&counters), LARGEST_COUNTER);
  read_tallies(&outline, &sites, &counters, &lane->arena, &lane->counts);
  if (sites.failed || counters.failed || cursor_left(&counters))
    return false;
  derive_edges(&outline, counts, scratch);
  for (size_t i = 0; i < outline.edges.count; i++)
    record_edge(&outline, &outline.edges.items[i], counts[i], &lane->arena, &lane->counts);
  // Sorted a function at a time, the whole is sorted too.
  if (lane->counts.edges.count > first_edge) {
    count_vector own = {lane->counts.edges.items + first_edge,
                        lane->counts.edges.count - first_edge, 0};
    count_vector_normalize(&own);
    lane->counts.edges.count = first_edge + own.count;
  }
  function->outlined.address = outline.address;
  function->outlined.size = outline.size;
  return true;
}

static size_t end_of_batch(const struct reading *reading, size_t batch) {
  return min_u64((batch + 1) * BATCH_SIZE, reading->functions.count);
}

static bool read_batch(void *context, size_t batch, unsigned index, struct error *error) {
  struct reading *reading = context;
  struct lane *lane = &reading->lanes[index];
  lane->counts.edges.count = lane->counts.entries.count = 0;
  bool sound = true;
  for (size_t i = batch * BATCH_SIZE; sound && i < end_of_batch(reading, batch); i++) {
    struct arena scratch = {0};
    sound = read_function(&reading->functions.items[i], &scratch, lane);
    arena_release(&scratch);
  }
  return sound || fail(error, "a function is damaged");
}

static bool keep_batch(void *context, size_t batch, unsigned index, struct error *error) {
  (void)error;
  struct reading *reading = context;
  struct counts_file *file = reading->file;
  const struct counts *counts = &reading->lanes[index].counts;
  vector_append(reading->arena, &file->counts.edges, counts->edges.items, counts->edges.count);
  vector_append(reading->arena, &file->counts.entries, counts->entries.items,
                counts->entries.count);
  for (size_t i = batch * BATCH_SIZE; i < end_of_batch(reading, batch); i++) {
    struct outlined_function function = reading->functions.items[i].outlined;
    function.outline = bytes_copy(reading->arena, function.outline);
    vector_push(reading->arena, &file->functions, function);
  }
  return true;
}

static bool all_zero(struct cursor counters) {
  uint64_t any = 0;
  while (!any && cursor_left(&counters))
    any = cursor_u64(&counters);
  return !any;
}

static bool list_functions(struct bytes description, struct cursor *counters, struct arena *scratch,
                           struct reading *reading) {
  struct cursor cursor = cursor_over(description, "description");
  while (cursor_left(&cursor)) {
    uint64_t counter_count = min_u64(cursor_uleb(&cursor), UINT32_MAX);
    struct outlined_function function = {.name = cursor_u32(&cursor)};
    function.outline = cursor_counted(&cursor);
    struct cursor sites = cursor_take(&cursor, cursor_uleb(&cursor));
    struct cursor own = cursor_take(counters, counter_count * sizeof(uint64_t));
    if (cursor.failed || counters->failed)
      return false;
    if (all_zero(own))
      continue;
    struct bytes copy = cursor_bytes(&own, cursor_left(&own));
    copy = bytes_copy(scratch, copy);
    vector_push(scratch, &reading->functions, {function, sites, cursor_over(copy, "counters")});
  }
  return true;
}

static bool unpack_functions(struct bytes packed, uint32_t size, struct cursor *counters,
                             unsigned threads, struct reading *reading) {
  if (packed.size > LZ4_MAX_INPUT_SIZE || size > LZ4_MAX_INPUT_SIZE ||
      size > packed.size * LZ4_GREATEST_RATIO)
    return false;
  struct arena scratch = {0};
  char *description = arena_array(&scratch, size, 1);
  int unpacked =
      LZ4_decompress_safe((const char *)packed.data, description, (int)packed.size, (int)size);
  bool sound = unpacked == (int)size && list_functions((struct bytes){(uint8_t *)description, size},
                                                       counters, &scratch, reading);
  const struct parallel_work work = {align_up(reading->functions.count, BATCH_SIZE) / BATCH_SIZE,
                                     reading, read_batch, keep_batch};
  struct error ignored;
  sound = sound && parallel_run(threads, &work, &ignored);
  for (size_t lane = 0; lane < MOST_LANES; lane++)
    arena_release(&reading->lanes[lane].arena);
  arena_release(&scratch);
  return sound;
}

bool counts_file_read(struct bytes bytes, unsigned threads, struct arena *arena,
                      struct counts_file *file, struct error *error) {
  struct cursor cursor = cursor_over(bytes, "the counts file");
  struct counts_header header;
  struct bytes start = cursor_bytes(&cursor, sizeof header);
  if (!start.data)
    return fail(error, "the counts file is cut short");
  memcpy(&header, start.data, sizeof header);
  if (header.version != COUNTS_VERSION)
    return fail(error, "counts file version %u is not known to this bfarm, which reads version %d",
                header.version, COUNTS_VERSION);
  struct bytes build_id = cursor_bytes(&cursor, header.build_id_size);
  struct bytes path = cursor_bytes(&cursor, header.path_size);
  struct bytes packed = cursor_bytes(&cursor, header.packed_size);
  cursor_seek(&cursor, header.counters_offset);
  struct cursor counters =
      cursor_take(&cursor, min_u64(header.counter_count, UINT32_MAX) * sizeof(uint64_t));
  if (cursor.failed)
    return fail(error, "the counts file is cut short");

  *file = (struct counts_file){
      .path = arena_format(arena, "/%.*s", (int)path.size, path.size ? (char *)path.data : ""),
      .build_id = bytes_copy(arena, build_id),
      .digest = {header.original_digest[0], header.original_digest[1]},
  };
  if (!unpack_functions(packed, header.description_size, &counters, threads,
                        &(struct reading){.arena = arena, .file = file}))
    return fail(error, "the description of its counters is damaged");
  // Where nothing has counted starts, the file has zeros here, or ends.
  file->counts.starts = min_u64(cursor_u64(&cursor), LARGEST_COUNTER);
  count_vector_normalize(&file->counts.edges);
  count_vector_normalize(&file->counts.entries);
  vector_sort(&file->functions);
  return true;
}
