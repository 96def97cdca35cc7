// Outlines of random functions: through a counts file, and matched to those of another build.
#include "common/profile/counts_file.h"
#include "coordinator/profile/stale/blocks.h"
#include "coordinator/profile/stale/functions.h"

#undef fail
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define BLOCK_SIZE 16
#define FUNCTION_COUNT 60

// Edge 2b goes from block b to the next, or out; edge 2b + 1 anywhere; the last is the entry.
// Only the first kind is left to be derived.
static struct outline random_outline(uint64_t address, uint64_t seed, struct arena *arena) {
  uint32_t count = 4 + (uint32_t)(next_random(&seed) % 20);
  struct outline outline = {
      .address = address, .size = count * BLOCK_SIZE, .fingerprint = {next_random(&seed), 0}};
  for (uint32_t i = 0; i < count; i++) {
    vector_push(arena, &outline.blocks,
                {i * BLOCK_SIZE, BLOCK_SIZE, i * BLOCK_SIZE + 11, (uint32_t)next_random(&seed)});
    uint32_t other = (uint32_t)((i + 2 + next_random(&seed) % (count - 1)) % count);
    vector_push(arena, &outline.edges, {i, i + 1 < count ? i + 1 : OUTSIDE, 0, false});
    vector_push(arena, &outline.edges, {i, other, 0, true});
  }
  vector_push(arena, &outline.edges, {OUTSIDE, 0, 0, true});
  return outline;
}

static struct bytes encode(const struct outline *outline, struct arena *arena) {
  struct buffer out = {.arena = arena};
  outline_encode(outline, &out);
  return buffer_bytes(&out);
}

static uint64_t *walk_through(const struct outline *outline, uint64_t seed, struct arena *arena) {
  uint64_t *counts = arena_new_array(arena, uint64_t, outline->edges.count);
  for (int call = 0; call < 20; call++)
    for (size_t edge = outline->edges.count - 1;;) {
      counts[edge]++;
      if (outline->edges.items[edge].to == OUTSIDE)
        break;
      edge = (size_t)2 * outline->edges.items[edge].to + (next_random(&seed) % 8 == 0);
    }
  return counts;
}

static struct bytes counts_file_of(const struct outline *outline, const uint64_t *counts,
                                   struct arena *arena) {
  struct counted_function function = {.outline = encode(outline, arena),
                                      .counter_count = (uint32_t)outline->blocks.count + 1};
  static const struct image image;
  struct counts_origin origin = {.image = &image, .path = "bin/x"};
  struct bytes front;
  struct error error;
  assert_true(counts_front_build(&origin, &(counted_function_vector){&function, 1, 0}, arena,
                                 &front, &error));
  struct buffer file = {.arena = arena};
  buffer_append(&file, front.data, front.size);
  buffer_align(&file, COUNTERS_ALIGNMENT);
  for (size_t i = 0; i < outline->edges.count; i++)
    if (outline->edges.items[i].counted)
      buffer_integer(&file, counts[i], sizeof *counts);
  return buffer_bytes(&file);
}

static uint64_t count_of(const struct counts_file *file, const struct outline *outline,
                         const struct outline_edge *edge) {
  vector_each (count, &file->counts.edges)
    if (count->from == outline->address + outline->blocks.items[edge->from].last &&
        count->to == outline->address + outline->blocks.items[edge->to].offset)
      return count->count;
  return 0;
}

static void uncounted_edges_are_derived(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < 100; seed++) {
    struct arena arena = {0};
    struct outline outline = random_outline(0x1000, seed, &arena);
    const uint64_t *counts = walk_through(&outline, seed, &arena);
    struct bytes bytes = counts_file_of(&outline, counts, &arena);
    struct counts_file file;
    struct error error;
    assert_true(counts_file_read(bytes, 1, &arena, &file, &error));
    assert_int_equal(file.counts.entries.items[0].count, 20);
    vector_each (edge, &outline.edges)
      if (edge->from != OUTSIDE && edge->to != OUTSIDE)
        assert_int_equal(count_of(&file, &outline, edge), counts[edge - outline.edges.items]);
    bytes.size--;
    assert_false(counts_file_read(bytes, 1, &arena, &file, &error));
    arena_release(&arena);
  }
}

static void lost_counts_give_no_negative_edge(void **state) {
  (void)state;
  struct arena arena = {0};
  struct outline outline = random_outline(0x1000, 1, &arena);
  uint64_t *counts = arena_new_array(&arena, uint64_t, outline.edges.count);
  counts[outline.edges.count - 1] = 5;
  counts[1] = 9; // More leaves the first block than entered it.
  struct counts_file file;
  struct error error;
  assert_true(counts_file_read(counts_file_of(&outline, counts, &arena), 1, &arena, &file, &error));
  assert_int_equal(count_of(&file, &outline, &outline.edges.items[0]), 0);
  vector_each (count, &file.counts.edges)
    assert_in_range(count->count, 1, 9);
  arena_release(&arena);
}

static void damaged_outlines_stay_in_bounds(void **state) {
  (void)state;
  for (uint64_t round = 0, seed = 0; round < 2000; round++) {
    struct arena arena = {0};
    struct outline outline = random_outline(0x1000, round, &arena);
    struct bytes bytes = encode(&outline, &arena);
    uint8_t *damaged = arena_copy(&arena, bytes.data, bytes.size);
    size_t place = next_random(&seed) % bytes.size;
    damaged[place] = (uint8_t)next_random(&seed);
    if (outline_decode((struct bytes){damaged, bytes.size}, &arena, &outline)) {
      vector_each (block, &outline.blocks)
        assert_true(block->offset + (uint64_t)block->size <= outline.size);
      vector_each (edge, &outline.edges)
        assert_true(edge->to == OUTSIDE || edge->to < outline.blocks.count);
    }
    arena_release(&arena);
  }
}

static void changed_blocks_are_found_between_unchanged_ones(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < 100; seed++) {
    struct arena arena = {0};
    struct outline old = random_outline(0x1000, seed, &arena);
    struct outline new = random_outline(0x5000, seed, &arena);
    new.blocks.items[1].hash ^= 1;
    new.blocks.items[3].hash = 0;
    const uint32_t *partners = match_blocks(&old, &new, &arena);
    for (size_t i = 0; i < old.blocks.count; i++)
      assert_int_equal(partners[i], i);
    arena_release(&arena);
  }
}

static void add_function(outlined_function_vector *functions, uint64_t seed, bool changed,
                         struct arena *arena) {
  uint64_t address =
      functions->count ? vector_last(functions)->address + vector_last(functions)->size : 0x1000;
  struct outline outline = random_outline(address, seed, arena);
  outline.fingerprint.exact += changed;
  outline.blocks.items[0].hash += changed;
  vector_push(arena, functions, {address, outline.size, 0, encode(&outline, arena)});
}

// Every third function is the same as many others, and every fifth has changed.
static void functions_are_found_without_names(void **state) {
  (void)state;
  struct arena arena = {0};
  outlined_function_vector old = {0};
  outlined_function_vector new = {0};
  size_t expected[FUNCTION_COUNT];
  for (uint64_t i = 0; i < FUNCTION_COUNT; i++) {
    if (i % 7 == 0)
      add_function(&new, 1000 + i, false, &arena);
    expected[i] = new.count;
    add_function(&old, i % 3 ? i : 0, false, &arena);
    add_function(&new, i % 3 ? i : 0, i % 3 && i % 5 == 0, &arena);
  }
  const uint32_t *partners = match_functions(&old, function_index_of(&new, &arena), &arena);
  for (size_t i = 0; i < FUNCTION_COUNT; i++)
    assert_int_equal(partners[i], expected[i]);
  arena_release(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(uncounted_edges_are_derived),
      cmocka_unit_test(lost_counts_give_no_negative_edge),
      cmocka_unit_test(damaged_outlines_stay_in_bounds),
      cmocka_unit_test(changed_blocks_are_found_between_unchanged_ones),
      cmocka_unit_test(functions_are_found_without_names),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
