// Records of an output, led back through the runs that inlining and tallies make.
#include "coordinator/profile/translate.h"

#undef fail
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define COPY 0x8000

// The caller at 0x100 calls through a pointer at 0x104, and again at 0x109. The first call's usual
// target, at 0x200, ends in an indirect jump.
static struct run runs[] = {
    {0x00, 0x100, 0, 4, RUN_COPY},     {0x04, 0x104, 0, 12, RUN_GUESS},
    {0x10, 0x200, 0x104, 6, RUN_COPY}, {0x16, 0x206, 0x104, 2, RUN_PASS_ON},
    {0x18, 0x106, 0, 3, RUN_COPY},     {0x1b, 0x109, 0, 37, RUN_TALLY},
    {0x40, 0x109, 0, 3, RUN_COPY},     {0x43, 0x104, 0, 2, RUN_COPY},
};

static struct recording *translate(struct counts counts) {
  struct arena arena = {0};
  struct buffer encoded = {.arena = &arena};
  runs_encode(&(run_vector){runs, COUNT_OF(runs), 0}, 0x100, &encoded);
  struct address_map map = {0};
  vector_push(&arena, &map.functions,
              {0x100, 12, .pieces[PIECE_HOT] = {COPY, 0x45, buffer_bytes(&encoded)}});
  struct buffer stored = {.arena = &arena};
  address_map_write(&map, &stored);
  struct section section = {ADDRESS_MAP_SECTION, .bytes = buffer_bytes(&stored)};
  struct error error;
  struct recording *original = translate_recording(
      &(struct recording){.counts = counts}, &(struct image){.sections = {&section, 1, 0}}, &error);
  assert_non_null(original);
  arena_release(&arena);
  return original;
}

#define COUNTS(...)                                                                                \
  ((count_vector){(struct count[]){__VA_ARGS__},                                                   \
                  sizeof((struct count[]){__VA_ARGS__}) / sizeof(struct count), 0})

static void expect_counts(count_vector actual, count_vector expected) {
  assert_int_equal(actual.count, expected.count);
  assert_memory_equal(actual.items, expected.items, expected.count * sizeof *expected.items);
}

static void samples_go_to_what_runs_stand_for(void **state) {
  (void)state;
  struct recording *original =
      translate((struct counts){.samples = COUNTS({COPY + 0x0b, 0, 1}, {COPY + 0x13, 0, 2},
                                                  {COPY + 0x16, 0, 3}, {COPY + 0x20, 0, 4})});
  expect_counts(original->counts.samples, COUNTS({0x104, 0, 1}, {0x203, 0, 2}, {0x206, 0, 3}));
  recording_free(original);
}

static void a_right_guess_is_a_call(void **state) {
  (void)state;
  struct recording *original = translate((struct counts){
      .ranges = COUNTS({COPY, COPY + 0x16, 7}), .branches = COUNTS({COPY + 0x16, 0x300, 7})});
  expect_counts(original->counts.ranges, COUNTS({0x100, 0x104, 7}, {0x200, 0x206, 7}));
  expect_counts(original->counts.branches, COUNTS({0x104, 0x200, 7}, {0x206, 0x300, 7}));
  recording_free(original);
}

static void a_wrong_guess_is_no_branch(void **state) {
  (void)state;
  struct recording *original = translate(
      (struct counts){.ranges = COUNTS({COPY, COPY + 0x0e, 7}, {COPY + 0x43, COPY + 0x43, 7}),
                      .branches = COUNTS({COPY + 0x0e, COPY + 0x43, 7}, {COPY + 0x43, 0x400, 7})});
  expect_counts(original->counts.ranges, COUNTS({0x100, 0x103, 7}, {0x104, 0x104, 7}));
  expect_counts(original->counts.branches, COUNTS({0x104, 0x400, 7}));
  recording_free(original);
}

static void a_tally_is_no_branch(void **state) {
  (void)state;
  struct recording *original = translate(
      (struct counts){.ranges = COUNTS({COPY + 0x18, COPY + 0x28, 5}, {COPY + 0x18, COPY + 0x40, 2},
                                       {COPY + 0x39, COPY + 0x40, 5}),
                      .branches = COUNTS({COPY + 0x28, COPY + 0x39, 5})});
  expect_counts(original->counts.ranges,
                COUNTS({0x106, 0x108, 5}, {0x106, 0x109, 2}, {0x109, 0x109, 5}));
  assert_int_equal(original->counts.branches.count, 0);
  recording_free(original);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(samples_go_to_what_runs_stand_for),
      cmocka_unit_test(a_right_guess_is_a_call),
      cmocka_unit_test(a_wrong_guess_is_no_branch),
      cmocka_unit_test(a_tally_is_no_branch),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
