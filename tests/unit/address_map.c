// The address map: its stored bytes, look-ups, and seeded round trips of runs.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "common/model/address_map.h"

// Spelled out from schemas/address-map.md. Every later release must go on reading these bytes.
// clang-format off
static const uint8_t shuffled[] = {
    'B', 'F', 'A', 'R', 'M', 'M', 'A', 'P', 2, 0, 0, 0,
    2,                                              // Shuffle.
    2, 0xab, 0xcd,                                  // Build-id.
    1, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, // Digest.
    1, 0x80, 0x20, 40,                              // One function: 40 bytes at 0x1000.
    22, 0x80, 0xc0, 0, 5,                           // Hot: 22 bytes at 0x2000.
    0x00, 20, 0,                                    //   A copy of 20 bytes,
    0x22, 0,                                        //   and the branch after them.
    5, 0x80, 0xe0, 0, 4,                            // Cold: 5 bytes at 0x3000.
    0x0f, 7, 0x54, 30,                              //   Inlined at 7, a jump to 0x101e.
    8, 0x80, 0x80, 1,                               // Tables: 8 bytes at 0x4000.
    5, 1, 2, 3, 0, 2,                               //   One clone, of two entries.
    1, 0, 5, 0x80, 0x20, 0x80, 0x20,                // One patch, of the entry,
    5, 1, 2, 3, 4, 5,                               // and the bytes under it.
};
static const uint8_t optimized[] = {
    'B', 'F', 'A', 'R', 'M', 'M', 'A', 'P', 2, 0, 0, 0,
    0, 0,                                           // Optimize, and no build-id.
    1, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, // Digest.
    1, 0x80, 0x20, 40,                              // One function: 40 bytes at 0x1000.
    33, 0x80, 0xc0, 0, 18,                          // Hot: 33 bytes at 0x2000.
    0x40, 0,                                        //   A copy of 4 bytes,
    0xc9, 0,                                        //   a guess for the call after them,
    0x0f, 0x84, 0x20, 0x60, 0x3c,                   //   inlined there, 6 bytes from 0x1040
    0x5a, 0,                                        //   and a call to what follows them,
    0x0f, 0xfc, 0x5f, 0x38, 0x40,                   //   then in the caller a tally at 0x1006
    0x30, 0,                                        //   and its call.
    0, 0,                                           // No cold piece, no tables.
    1, 0, 5, 0x80, 0x20, 0x80, 0x20,                // One patch, of the entry,
    5, 0x53, 0x48, 0x89, 0xfb, 0xff,                // and the bytes under it.
};
// clang-format on
static const struct bytes current = {optimized, sizeof optimized};

static void finds_code_and_tables(void **state) {
  (void)state;
  struct arena arena = {0};
  struct error error;
  struct address_map map;
  assert_true(address_map_parse((struct bytes){shuffled, sizeof shuffled}, &arena, &map, &error));
  assert_int_equal(map.mode, MODE_SHUFFLE);
  assert_string_equal(bytes_to_hex(&arena, map.original_build_id), "abcd");
  assert_true(digest_equal(map.original_digest, (struct digest){1, 2}));
  assert_int_equal(map.functions.items->tables, 0x4000);
  assert_memory_equal(map.patches.items, (&(struct mapped_patch){0x1000, 0x1000, 5, PATCH_ENTRY}),
                      sizeof(struct mapped_patch));

  clone_vector clones = {0};
  assert_true(clones_decode(map.functions.items->clones, &arena, &clones, &error));
  assert_memory_equal(clones.items, (&(struct mapped_clone){1, 2, 3, 0, 2}), sizeof *clones.items);

  struct map_index *index = map_index_build(&map, &arena);
  const struct mapped_function *function;
  struct run run;
  const uint64_t origins[][2] = {
      {0x2000, 0x1000}, {0x2013, 0x1013}, {0x2015, 0x1014}, {0x3004, 0x101e}};
  for (size_t i = 0; i < COUNT_OF(origins); i++) {
    assert_true(map_index_peek(index, origins[i][0], &function, &run));
    assert_int_equal(run_original(&run, origins[i][0]), origins[i][1]);
    assert_true(map_index_find(index, origins[i][0], &function, &run));
    assert_int_equal(run_original(&run, origins[i][0]), origins[i][1]);
  }
  assert_int_equal(run.kind, RUN_JUMP);
  assert_int_equal(run.inlined_at, 7);
  const uint64_t outside[] = {0, 0x1fff, 0x2016, 0x3005, UINT64_MAX};
  for (size_t i = 0; i < COUNT_OF(outside); i++)
    assert_false(map_index_find(index, outside[i], &function, &run));
  arena_release(&arena);
}

static void reads_version_2_and_writes_version_3(void **state) {
  (void)state;
  struct arena arena = {0};
  struct error error;
  struct address_map map;
  assert_true(address_map_parse(current, &arena, &map, &error));
  assert_string_equal(bytes_to_hex(&arena, map.overwritten), "534889fbff");
  const struct run expected[] = {
      {0x2000, 0x1000, 0, 4, RUN_COPY},      {0x2004, 0x1004, 0, 12, RUN_GUESS},
      {0x2010, 0x1040, 0x1004, 6, RUN_COPY}, {0x2016, 0x1046, 0x1004, 5, RUN_PASS_ON},
      {0x201b, 0x1006, 0, 3, RUN_TALLY},     {0x201e, 0x1006, 0, 3, RUN_COPY}};
  run_vector runs = {0};
  assert_true(runs_decode(map.functions.items, PIECE_HOT, &arena, &runs, &error));
  assert_int_equal(runs.count, COUNT_OF(expected));
  assert_memory_equal(runs.items, expected, sizeof expected);

  struct buffer written = {.arena = &arena};
  address_map_write(&map, &written);
  // Version 3 has a zero before a body that is too short to compress.
  struct buffer plain = {.arena = &arena};
  size_t header = 8 + 4 + 1 + 1 + map.original_build_id.size + sizeof(struct digest);
  buffer_append(&plain, optimized, 8);
  buffer_integer(&plain, 3, 4);
  buffer_append(&plain, optimized + 12, header - 12);
  buffer_uleb(&plain, 0);
  buffer_append(&plain, optimized + header, sizeof optimized - header);
  assert_true(bytes_equal(buffer_bytes(&written), buffer_bytes(&plain)));
  assert_true(address_map_parse(buffer_bytes(&plain), &arena, &map, &error));
  assert_string_equal(bytes_to_hex(&arena, map.overwritten), "534889fbff");
  arena_release(&arena);
}

// clang-format off
static const uint8_t compressed[] = {
  'B', 'F', 'A', 'R', 'M', 'M', 'A', 'P', 3, 0, 0, 0, 0, 0,
  1, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0,
  5, 0x28, 0xb5, 0x2f, 0xfd, 0x20, 5, 0x29, 0, 0, // The body's size, and the heads of a frame.
  0, 0, 2, 0xab, 0xcd,
};
// clang-format on

static void reads_and_writes_compressed_bodies(void **state) {
  (void)state;
  struct arena arena = {0};
  struct error error;
  struct address_map map, read;
  for (size_t size = 0; size < sizeof compressed; size++)
    assert_false(address_map_parse((struct bytes){compressed, size}, &arena, &map, &error));
  assert_true(
      address_map_parse((struct bytes){compressed, sizeof compressed}, &arena, &map, &error));
  assert_string_equal(bytes_to_hex(&arena, map.overwritten), "abcd");
  // The larger would shrink by more than readers believe.
  for (size_t size = 1000; size <= 1000000; size *= 1000) {
    struct buffer written = {.arena = &arena};
    map.overwritten = (struct bytes){arena_array(&arena, size, 1), size};
    address_map_write(&map, &written);
    assert_int_equal(written.size < size, size == 1000);
    assert_true(address_map_parse(buffer_bytes(&written), &arena, &read, &error));
    assert_true(bytes_equal(read.overwritten, map.overwritten));
  }
  arena_release(&arena);
}

static void refuses_short_maps_and_other_versions(void **state) {
  (void)state;
  struct arena arena = {0};
  struct error error;
  struct address_map map;
  for (size_t size = 0; size < current.size; size++)
    assert_false(address_map_parse((struct bytes){optimized, size}, &arena, &map, &error));
  uint8_t *other = arena_copy(&arena, optimized, sizeof optimized);
  for (int version = 1; version <= 4; version += 3) {
    other[8] = (uint8_t)version;
    assert_false(address_map_parse((struct bytes){other, current.size}, &arena, &map, &error));
    assert_non_null(strstr(error.text, arena_format(&arena, "has version %d", version)));
  }
  arena_release(&arena);
}

static void random_runs_come_back(void **state) {
  (void)state;
  struct arena arena = {0};
  struct error error;
  uint64_t random = 0;
  run_vector runs = {0};
  struct mapped_function function = {.original = 0x400000};
  struct mapped_piece *piece = &function.pieces[PIECE_COLD];
  for (size_t i = 0; i < 10000; i++) {
    struct run run = {.address = piece->size};
    run.original = next_random(&random) >> (i % 64);
    run.inlined_at = i % 7 ? 0 : next_random(&random);
    run.size = 1 + (uint32_t)(next_random(&random) % (i % 2 ? 20 : 5000));
    run.kind = next_random(&random) % RUN_KIND_COUNT;
    vector_push(&arena, &runs, run);
    piece->size += run.size;
  }
  struct buffer encoded = {.arena = &arena};
  runs_encode(&runs, function.original, &encoded);
  piece->runs = buffer_bytes(&encoded);
  run_vector decoded = {0};
  assert_true(runs_decode(&function, PIECE_COLD, &arena, &decoded, &error));
  assert_int_equal(decoded.count, runs.count);
  assert_memory_equal(decoded.items, runs.items, runs.count * sizeof(struct run));
  piece->size++;
  assert_false(runs_decode(&function, PIECE_COLD, &arena, &decoded, &error));
  arena_release(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(finds_code_and_tables),
      cmocka_unit_test(reads_version_2_and_writes_version_3),
      cmocka_unit_test(reads_and_writes_compressed_bodies),
      cmocka_unit_test(refuses_short_maps_and_other_versions),
      cmocka_unit_test(random_runs_come_back),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
