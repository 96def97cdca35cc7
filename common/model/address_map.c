#include "common/model/address_map.h"

#include <assert.h>
#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "common/base/directory.h"

#define MAGIC "BFARMMAP"

enum {
  MAGIC_SIZE = sizeof MAGIC - 1,
  VERSION = 3,
  PLAIN_VERSION = 2, // Its body is not compressed.
  COMPRESSION_LEVEL = 6,
  // Bounds the memory that a damaged map can ask for. A body that would shrink more stays plain.
  GREATEST_RATIO = 256,
  // A run's first byte holds its kind, and above that its size, or zero if the size follows.
  KIND_BITS = 4,
  KIND_MASK = (1 << KIND_BITS) - 1,
  LARGEST_SHORT_SIZE = UINT8_MAX >> KIND_BITS,
  // In place of a kind: the runs from here on have another `inlined_at`.
  CHANGE_OF_CONTEXT = KIND_MASK,
};
_Static_assert((int)RUN_KIND_COUNT <= CHANGE_OF_CONTEXT, "a run's kind must fit its field");

const struct run_kind_info run_kind_infos[RUN_KIND_COUNT] = {
    [RUN_COPY] = {"copy", "a copied instruction", .is_instruction = true},
    [RUN_REPLACED] = {"replaced", "a replacement", .is_instruction = true},
    [RUN_BRANCH] = {"branch", "a branch, perhaps resized or inverted", .is_instruction = true},
    [RUN_DISPATCH] = {"dispatch", "a jump through a cloned table", .is_instruction = true},
    [RUN_JUMP] = {"jump", "an added jump", .is_inserted = true},
    [RUN_COUNTER] = {"counter", "a counter", .is_inserted = true, .is_overhead = true},
    [RUN_RESTORE] = {"restore", "an added reset of a register", .is_inserted = true},
    [RUN_PADDING] = {"padding", "padding", .is_inserted = true, .is_overhead = true},
    [RUN_TALLY] = {"tally", "a tally of an indirect call's targets", .is_inserted = true,
                   .serves_call = true, .is_overhead = true},
    [RUN_GUESS] = {"guess", "a test for the usual target", .serves_call = true},
    [RUN_PASS_ON] = {"pass-on", "the call that inlining put off", .serves_call = true},
    [RUN_MARKER] = {"marker", "a nop for breakpoints", .is_inserted = true, .is_overhead = true},
};

static void write_difference(struct buffer *out, uint64_t value, uint64_t *previous) {
  buffer_sleb(out, (int64_t)(value - *previous));
  *previous = value;
}

static uint64_t read_difference(struct cursor *cursor, uint64_t *previous) {
  return *previous += (uint64_t)cursor_sleb(cursor);
}

static uint32_t read_below(struct cursor *cursor, uint64_t limit) {
  uint64_t value = cursor_uleb(cursor);
  cursor->failed |= value >= limit;
  return cursor->failed ? 0 : (uint32_t)value;
}

uint64_t run_original(const struct run *run, uint64_t address) {
  return run->original + (run->kind == RUN_COPY ? address - run->address : 0);
}

void runs_encode(const run_vector *runs, uint64_t original, struct buffer *out) {
  uint64_t offset = 0;
  uint64_t inlined_at = 0;
  vector_each (run, runs) {
    assert(run->address == offset);
    if (!run->size)
      continue;
    if (run->inlined_at != inlined_at) {
      buffer_integer(out, CHANGE_OF_CONTEXT, 1);
      write_difference(out, run->inlined_at, &inlined_at);
    }
    bool is_short = run->size <= LARGEST_SHORT_SIZE;
    buffer_integer(out, run->kind | (is_short ? run->size << KIND_BITS : 0), 1);
    if (!is_short)
      buffer_uleb(out, run->size);
    write_difference(out, run->original, &original);
    offset += run->size;
    original = run_original(run, offset);
  }
}

struct run_reader run_reader_for(const struct mapped_function *function, enum piece piece) {
  const struct mapped_piece *code = &function->pieces[piece];
  return (struct run_reader){cursor_over(code->runs, "a list of runs in " ADDRESS_MAP_SECTION),
                             {.address = code->address, .original = function->original}};
}

bool run_reader_next(struct run_reader *reader) {
  struct cursor *cursor = &reader->cursor;
  struct run *run = &reader->run;
  if (!cursor_left(cursor))
    return false;
  uint8_t first = cursor_u8(cursor);
  if (first == CHANGE_OF_CONTEXT) {
    read_difference(cursor, &run->inlined_at);
    first = cursor_u8(cursor);
  }
  run->original = run_original(run, run->address + run->size);
  run->address += run->size;
  run->kind = first & KIND_MASK;
  run->size = first >> KIND_BITS ? (uint32_t)first >> KIND_BITS : read_below(cursor, UINT32_MAX);
  read_difference(cursor, &run->original);
  cursor->failed |= run->kind >= RUN_KIND_COUNT || !run->size;
  return !cursor->failed;
}

bool runs_decode(const struct mapped_function *function, enum piece piece, struct arena *arena,
                 run_vector *runs, struct error *error) {
  const struct mapped_piece *code = &function->pieces[piece];
  struct run_reader reader = run_reader_for(function, piece);
  vector_reserve(arena, runs, code->runs.size / 2);
  while (run_reader_next(&reader))
    vector_push(arena, runs, reader.run);
  reader.cursor.failed |= reader.run.address + reader.run.size - code->address != code->size;
  return cursor_check(&reader.cursor, error);
}

struct mapped_piece piece_past_gate(const struct mapped_function *function) {
  struct mapped_piece hot = function->pieces[PIECE_HOT];
  struct run_reader reader = run_reader_for(function, PIECE_HOT);
  uint32_t gate = run_reader_next(&reader) && is_gate(function, &reader.run) ? reader.run.size : 0;
  return (struct mapped_piece){
      hot.address + gate, hot.size - (uint32_t)min_u64(gate, hot.size), {0}};
}

void clone_encode(const struct mapped_clone *clone, struct buffer *out) {
  const uint64_t fields[] = {clone->load, clone->table, clone->base, clone->offset, clone->count};
  for (size_t i = 0; i < COUNT_OF(fields); i++)
    buffer_uleb(out, fields[i]);
}

bool clones_decode(struct bytes encoded, struct arena *arena, clone_vector *clones,
                   struct error *error) {
  struct cursor cursor = cursor_over(encoded, "a list of tables in " ADDRESS_MAP_SECTION);
  while (cursor_left(&cursor)) {
    struct mapped_clone clone = {.load = cursor_uleb(&cursor)};
    clone.table = cursor_uleb(&cursor);
    clone.base = cursor_uleb(&cursor);
    clone.offset = read_below(&cursor, UINT32_MAX);
    clone.count = read_below(&cursor, UINT32_MAX);
    vector_push(arena, clones, clone);
  }
  return cursor_check(&cursor, error);
}

static void write_functions(const struct address_map *map, struct buffer *out) {
  struct mapped_function previous = {0};
  buffer_uleb(out, map->functions.count);
  vector_each (function, &map->functions) {
    write_difference(out, function->original, &previous.original);
    buffer_uleb(out, function->original_size);
    for (size_t i = 0; i < CODE_PIECES; i++) {
      const struct mapped_piece *piece = &function->pieces[i];
      buffer_uleb(out, piece->size);
      if (piece->size) {
        write_difference(out, piece->address, &previous.pieces[i].address);
        buffer_counted(out, piece->runs);
      }
    }
    buffer_uleb(out, function->tables_size);
    if (function->tables_size) {
      write_difference(out, function->tables, &previous.tables);
      buffer_counted(out, function->clones);
    }
  }
}

static void read_functions(struct cursor *cursor, struct arena *arena, struct address_map *map) {
  struct mapped_function previous = {0};
  for (uint64_t left = cursor_uleb(cursor); left && !cursor->failed; left--) {
    uint64_t lowest = previous.original;
    struct mapped_function function = {.original = read_difference(cursor, &previous.original)};
    cursor->failed |= function.original < lowest;
    function.original_size = read_below(cursor, UINT32_MAX);
    for (size_t i = 0; i < CODE_PIECES; i++) {
      struct mapped_piece *piece = &function.pieces[i];
      piece->size = read_below(cursor, UINT32_MAX);
      if (piece->size) {
        piece->address = read_difference(cursor, &previous.pieces[i].address);
        piece->runs = cursor_counted(cursor);
        cursor->failed |= piece->address + piece->size < piece->address;
      }
    }
    function.tables_size = read_below(cursor, UINT32_MAX);
    if (function.tables_size) {
      function.tables = read_difference(cursor, &previous.tables);
      function.clones = cursor_counted(cursor);
    }
    vector_push(arena, &map->functions, function);
  }
}

static void write_patches(const struct address_map *map, struct buffer *out) {
  struct mapped_patch previous = {0};
  buffer_uleb(out, map->patches.count);
  vector_each (patch, &map->patches) {
    buffer_uleb(out, patch->kind);
    buffer_uleb(out, patch->size);
    write_difference(out, patch->address, &previous.address);
    write_difference(out, patch->function, &previous.function);
  }
}

static void read_patches(struct cursor *cursor, struct arena *arena, struct address_map *map) {
  struct mapped_patch patch = {0};
  for (uint64_t left = cursor_uleb(cursor); left && !cursor->failed; left--) {
    uint64_t lowest = patch.address;
    patch.kind = read_below(cursor, PATCH_KIND_COUNT);
    patch.size = read_below(cursor, UINT32_MAX);
    read_difference(cursor, &patch.address);
    read_difference(cursor, &patch.function);
    cursor->failed |= patch.address < lowest;
    vector_push(arena, &map->patches, patch);
  }
}

// Zero for a plain body, or else its size and a zstd frame.
static void write_body(struct bytes body, struct buffer *out) {
  size_t start = out->size;
  buffer_uleb(out, body.size);
  size_t frame = out->size;
  size_t size = ZSTD_compress(buffer_extend(out, body.size), body.size, body.data, body.size,
                              COMPRESSION_LEVEL);
  if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
    out_of_memory();
  if (!ZSTD_isError(size) && body.size / GREATEST_RATIO <= size) {
    out->size = frame + size;
    return;
  }
  out->size = start;
  buffer_uleb(out, 0);
  buffer_append(out, body.data, body.size);
}

static void unpack_body(struct cursor *cursor, struct arena *arena) {
  uint64_t size = cursor_uleb(cursor);
  if (!size || cursor->failed)
    return;
  struct bytes frame = cursor_bytes(cursor, cursor_left(cursor));
  uint8_t *body = size / GREATEST_RATIO <= frame.size ? arena_array(arena, size, 1) : NULL;
  if (body && ZSTD_decompress(body, size, frame.data, frame.size) == size)
    *cursor = cursor_over((struct bytes){body, size}, ADDRESS_MAP_SECTION);
  else
    cursor->failed = true;
}

void address_map_write(const struct address_map *map, struct buffer *out) {
  buffer_append(out, MAGIC, MAGIC_SIZE);
  buffer_integer(out, VERSION, sizeof(uint32_t));
  buffer_uleb(out, map->mode);
  buffer_counted(out, map->original_build_id);
  buffer_integer(out, map->original_digest.low, sizeof(uint64_t));
  buffer_integer(out, map->original_digest.high, sizeof(uint64_t));
  struct arena scratch = {0};
  struct buffer body = {.arena = &scratch};
  write_functions(map, &body);
  write_patches(map, &body);
  buffer_counted(&body, map->overwritten);
  write_body(buffer_bytes(&body), out);
  arena_release(&scratch);
}

static bool read_header(struct cursor *cursor, struct address_map *map, struct error *error) {
  *map = (struct address_map){0};
  if (!bytes_equal(cursor_bytes(cursor, MAGIC_SIZE),
                   (struct bytes){(const uint8_t *)MAGIC, MAGIC_SIZE}))
    return fail(error, ADDRESS_MAP_SECTION " does not hold an address map");
  uint32_t version = map->version = cursor_u32(cursor);
  if (version != VERSION && version != PLAIN_VERSION && !cursor->failed)
    return fail(error,
                ADDRESS_MAP_SECTION " has version %" PRIu32
                                    ", and this bfarm reads versions %d and %d",
                version, PLAIN_VERSION, VERSION);
  map->mode = read_below(cursor, MODE_COUNT);
  map->original_build_id = cursor_counted(cursor);
  map->original_digest.low = cursor_u64(cursor);
  map->original_digest.high = cursor_u64(cursor);
  return cursor_check(cursor, error);
}

bool address_map_parse_header(struct bytes bytes, struct address_map *map, struct error *error) {
  struct cursor cursor = cursor_over(bytes, ADDRESS_MAP_SECTION);
  return read_header(&cursor, map, error);
}

bool address_map_parse(struct bytes bytes, struct arena *arena, struct address_map *map,
                       struct error *error) {
  struct cursor cursor = cursor_over(bytes, ADDRESS_MAP_SECTION);
  if (!read_header(&cursor, map, error))
    return false;
  if (map->version != PLAIN_VERSION)
    unpack_body(&cursor, arena);
  read_functions(&cursor, arena, map);
  read_patches(&cursor, arena, map);
  map->overwritten = cursor_counted(&cursor);
  return cursor_check(&cursor, error);
}

bool address_map_read(const struct image *image, struct arena *arena, struct address_map *map,
                      struct error *error) {
  const struct section *section = image_section_named(image, ADDRESS_MAP_SECTION);
  if (!section)
    return fail(error, "not an output of bfarm: it has no " ADDRESS_MAP_SECTION " section");
  return address_map_parse(section->bytes, arena, map, error);
}

struct digest address_map_digest(const struct image *image) {
  return digest_of(image_section_named(image, ADDRESS_MAP_SECTION)->bytes);
}

struct indexed_piece {
  uint64_t address;
  const struct mapped_function *function;
  run_vector runs; // Decoded on first use. Empty if they are damaged.
  enum piece piece;
  bool decoded;
};

struct map_index {
  struct arena *arena;
  VECTOR(struct indexed_piece) pieces; // By address.
  struct directory directory;
};

struct map_index *map_index_build(const struct address_map *map, struct arena *arena) {
  struct map_index *index = arena_new(arena, struct map_index);
  index->arena = arena;
  vector_each (function, &map->functions) {
    for (enum piece piece = PIECE_HOT; piece < CODE_PIECES; piece++)
      if (function->pieces[piece].size)
        vector_push(
            arena, &index->pieces,
            (struct indexed_piece){function->pieces[piece].address, function, .piece = piece});
  }
  vector_sort(&index->pieces);
  index->directory = vector_directory(arena, &index->pieces);
  return index;
}

static struct indexed_piece *piece_at(const struct map_index *index, uint64_t address) {
  struct indexed_piece *found = directory_floor(&index->directory, &index->pieces, address);
  return found && address - found->address < found->function->pieces[found->piece].size ? found
                                                                                        : NULL;
}

bool map_index_peek(const struct map_index *index, uint64_t address,
                    const struct mapped_function **function, struct run *run) {
  const struct indexed_piece *found = piece_at(index, address);
  if (!found)
    return false;
  struct run_reader reader = run_reader_for(found->function, found->piece);
  while (run_reader_next(&reader)) {
    if (address - reader.run.address < reader.run.size) {
      *function = found->function;
      *run = reader.run;
      return true;
    }
  }
  return false;
}

bool map_index_find(struct map_index *index, uint64_t address,
                    const struct mapped_function **function, struct run *run) {
  struct indexed_piece *found = piece_at(index, address);
  if (!found)
    return false;
  struct error ignored;
  if (!found->decoded &&
      !runs_decode(found->function, found->piece, index->arena, &found->runs, &ignored))
    found->runs.count = 0;
  found->decoded = true;
  if (!found->runs.count)
    return false;
  *function = found->function;
  *run = found->runs.items[vector_lower_bound(&found->runs, address + 1) - 1];
  return true;
}
