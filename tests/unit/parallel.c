// Work on several threads gives what it gives on one.
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>

#include <sched.h>

#include "common/base/parallel.h"

#undef fail
#include <cmocka.h>

enum {
  ITEMS = 200,
};

struct squares {
  size_t first_to_fail;   // In `run`.
  size_t first_to_refuse; // In `gather`.
  atomic_bool is_taken[MOST_LANES];
  size_t made[MOST_LANES];
  size_t gathered[ITEMS];
  size_t count;
};

static bool make_square(void *context, size_t item, unsigned lane, struct error *error) {
  struct squares *squares = context;
  if (item >= squares->first_to_fail) {
    error_set(error, "failed at %zu", item);
    return false;
  }
  squares->made[lane] = atomic_exchange(&squares->is_taken[lane], true) ? SIZE_MAX : item * item;
  if (item % 50 == 0)
    sched_yield();
  return true;
}

static bool keep_square(void *context, size_t item, unsigned lane, struct error *error) {
  struct squares *squares = context;
  squares->is_taken[lane] = false;
  if (item >= squares->first_to_refuse) {
    error_set(error, "refused %zu", item);
    return false;
  }
  squares->gathered[squares->count++] = squares->made[lane];
  return true;
}

static void items_are_gathered_in_order_up_to_the_first_failure(void **state) {
  (void)state;
  static const struct {
    size_t first_to_fail;
    size_t first_to_refuse;
    size_t gathered;
    const char *message;
  } cases[] = {{ITEMS, ITEMS, ITEMS, ""},
               {0, ITEMS, 0, "failed at 0"},
               {101, ITEMS, 101, "failed at 101"},
               {101, 100, 100, "refused 100"}};
  for (unsigned threads = 0; threads <= MOST_LANES + 1; threads++) {
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
      struct squares squares = {.first_to_fail = cases[i].first_to_fail,
                                .first_to_refuse = cases[i].first_to_refuse};
      struct error error = {0};
      bool done = parallel_run(
          threads, &(struct parallel_work){ITEMS, &squares, make_square, keep_square}, &error);
      assert_int_equal(done, cases[i].gathered == ITEMS);
      assert_string_equal(error.text, cases[i].message);
      assert_int_equal(squares.count, cases[i].gathered);
      for (size_t item = 0; item < squares.count; item++)
        assert_int_equal(squares.gathered[item], item * item);
    }
  }
}

// Each ends only once the other has begun.
static bool meet(void *context, struct error *error) {
  (void)error;
  atomic_uint *arrived = context;
  for (++*arrived; *arrived < 2;)
    sched_yield();
  return true;
}

static void steps_run_side_by_side(void **state) {
  (void)state;
  atomic_uint arrived = 0;
  struct error error;
  assert_true(parallel_steps(2, (parallel_step *[]){meet, meet, NULL}, &arrived, &error));
  assert_int_equal(arrived, 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(items_are_gathered_in_order_up_to_the_first_failure),
      cmocka_unit_test(steps_run_side_by_side),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
