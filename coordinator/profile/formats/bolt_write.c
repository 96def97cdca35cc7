#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "coordinator/profile/formats/bolt.h"
#include "coordinator/profile/formats/bolt_names.h"
#include "coordinator/profile/recording/outlines.h"
#include "coordinator/profile/recording/tallies.h"

// For numbers and fixed words only.
__attribute__((format(printf, 2, 3))) static void print(struct buffer *out, const char *format,
                                                        ...) {
  char text[128];
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  buffer_append(out, text, min_u64((uint64_t)length, sizeof text - 1));
}

bool has_edges(const struct counts *counts) {
  return counts->edges.count || counts->entries.count || counts->branches.count ||
         counts->ranges.count;
}

// Branch records count for more only beside exact counts, with which they must share a unit.
static void append_recorded(const struct counts *counts, const count_vector *source,
                            struct arena *arena, count_vector *edges) {
  uint64_t rate = counts->edges.count ? EXECUTIONS_PER_BRANCH_RECORD : 1;
  vector_each (count, source)
    vector_push(arena, edges,
                (struct count){count->from, count->to, multiply_saturating(count->count, rate)});
}

// Takes an arrival out of the entries that include it, and returns how many of them did.
static uint64_t claim_entries(count_vector *entries, const struct count *arrival) {
  count_vector own;
  vector_slice(&own, entries, arrival->to, arrival->to + 1);
  uint64_t claimed = own.count ? min_u64(own.items->count, arrival->count) : 0;
  if (claimed)
    own.items->count -= claimed;
  return claimed;
}

// BOLT adds up all that arrives at a function. So only the entries that no jump or tallied call
// accounts for become branches from nowhere.
static count_vector all_edges(const struct recording *recording, struct arena *arena) {
  const struct counts *counts = &recording->counts;
  count_vector calls;
  count_vector edges = separate_tallies(recording, arena, &calls);
  count_vector entries = {0};
  vector_append(arena, &entries, counts->entries.items, counts->entries.count);
  vector_each (edge, &edges)
    if (outlined_function_around(&recording->functions, edge->from) !=
        outlined_function_around(&recording->functions, edge->to))
      claim_entries(&entries, edge);
  // A target that was never entered lies in another image.
  vector_each (call, &calls) {
    call->count = claim_entries(&entries, call);
    if (call->count)
      vector_push(arena, &edges, *call);
  }
  vector_each (entry, &entries)
    if (entry->count)
      vector_push(arena, &edges, (struct count){0, entry->from, entry->count});
  append_recorded(counts, &counts->branches, arena, &edges);
  return edges;
}

static void write_place(struct buffer *out, const struct function_name *name, uint64_t address) {
  if (!name) {
    print(out, "0 [unknown] 0 ");
    return;
  }
  print(out, "1 ");
  for (const char *at = name->text; *at; at++) {
    if (*at == ' ' || *at == '\\')
      buffer_integer(out, '\\', 1);
    buffer_integer(out, *at == '\n' ? '?' : (uint8_t)*at, 1);
  }
  print(out, " %" PRIx64 " ", address - name->address);
}

// fdata has no ranges, and lists fall-throughs like branches.
static count_vector fdata_edges(const struct recording *recording, struct arena *arena) {
  count_vector falls = {0};
  vector_each (function, &recording->functions) {
    struct outline outline;
    if (recording->counts.ranges.count && outline_decode(function->outline, arena, &outline))
      add_fall_throughs(&outline, &recording->counts.ranges, arena, &falls);
  }
  count_vector edges = all_edges(recording, arena);
  append_recorded(&recording->counts, &falls, arena, &edges);
  count_vector_normalize(&edges);
  return edges;
}

size_t fdata_write(const struct recording *recording, const struct image *image,
                   struct buffer *out) {
  struct arena scratch = {0};
  struct bolt_names names = bolt_names_of(image, &scratch);
  bool of_edges = has_edges(&recording->counts);
  count_vector records = of_edges ? fdata_edges(recording, &scratch) : recording->counts.samples;
  if (!of_edges)
    print(out, "no_lbr cycles\n");
  size_t lines = 0;
  vector_each (record, &records) {
    const struct function_name *from = function_name_around(&names.by_address, record->from);
    const struct function_name *to =
        record->to ? function_name_around(&names.by_address, record->to) : NULL;
    if (!from && !to)
      continue;
    write_place(out, from, record->from);
    if (of_edges) {
      write_place(out, to, record->to);
      print(out, "0 ");
    }
    print(out, "%" PRIu64 "\n", record->count);
    lines++;
  }
  arena_release(&scratch);
  return lines;
}

static void write_address(struct buffer *out, uint64_t address) {
  print(out, address ? " %" PRIx64 : " X:%" PRIx64, address);
}

static void write_pair(struct buffer *out, char letter, const struct count *pair) {
  print(out, "%c", letter);
  write_address(out, pair->from);
  write_address(out, pair->to);
  print(out, letter == 'B' ? " %" PRIu64 " 0\n" : " %" PRIu64 "\n", pair->count);
}

// The exact edges that are not taken, which here must be told from those that are.
static count_vector fall_through_edges(const struct recording *recording, struct arena *arena) {
  count_vector falls = {0};
  vector_each (function, &recording->functions) {
    struct outline outline;
    if (!outline_decode(function->outline, arena, &outline))
      continue;
    vector_each (block, &outline.blocks)
      vector_push(arena, &falls,
                  (struct count){outline.address + block->last,
                                 outline.address + block->offset + block->size, 0});
  }
  count_vector_normalize(&falls);
  return falls;
}

// A function of one block has no edges. Only a range can say that it ran.
static void add_lone_blocks(const struct recording *recording, struct arena *arena,
                            count_vector *ranges) {
  vector_each (function, &recording->functions) {
    count_vector entries;
    vector_slice(&entries, &recording->counts.entries, function->address, function->address + 1);
    struct outline outline;
    if (entries.count && outline_decode(function->outline, arena, &outline) &&
        outline.blocks.count == 1)
      vector_push(arena, ranges,
                  {function->address, function->address + outline.blocks.items->last,
                   entries.items->count});
  }
}

void preaggregated_write(const struct recording *recording, struct buffer *out) {
  const struct counts *counts = &recording->counts;
  if (!has_edges(counts)) {
    print(out, "E cycles\n");
    vector_each (sample, &counts->samples)
      print(out, "S %" PRIx64 " %" PRIu64 "\n", sample->from, sample->count);
    return;
  }
  struct arena scratch = {0};
  count_vector falls = fall_through_edges(recording, &scratch);
  count_vector edges = all_edges(recording, &scratch);
  count_vector_normalize(&edges);
  count_vector ranges = {0};
  append_recorded(counts, &counts->ranges, &scratch, &ranges);
  add_lone_blocks(recording, &scratch, &ranges);
  vector_each (edge, &edges) {
    const struct count *fall = vector_find(&falls, edge->from);
    if (fall && fall->to == edge->to)
      vector_push(&scratch, &ranges, *edge);
    else
      write_pair(out, 'B', edge);
  }
  count_vector_normalize(&ranges);
  vector_each (range, &ranges)
    write_pair(out, 'F', range);
  arena_release(&scratch);
}
