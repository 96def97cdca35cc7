// Abbreviation codes, and line rows as gdb reads them.
#include <setjmp.h>
#include <stdarg.h>

#include "worker/debug/line_view.h"
#include "worker/debug/unit.h"

#undef fail
#include <cmocka.h>

#define STATEMENT(in, at)                                                                          \
  { .file = (in), .line = (at), .names_file = true, .is_statement = true }
#define PLAIN(in, at)                                                                              \
  { .file = (in), .line = (at), .names_file = true }

static void codes_have_the_size_that_was_promised(void **state) {
  (void)state;
  struct arena arena = {0};
  struct unit unit = {.arena = &arena};
  uint8_t bodies[ULEB_MORE];
  for (uint8_t i = 1; i < (uint8_t)ULEB_MORE; i++) {
    bodies[i] = i;
    assert_int_equal(abbreviation_add(&unit, (struct bytes){&bodies[1], 1}), 1);
    assert_int_equal(abbreviation_add(&unit, (struct bytes){&bodies[i], 1}), i);
  }
  assert_int_equal(abbreviation_code_size(&unit), 2);
  assert_int_equal(abbreviation_add(&unit, (struct bytes){&bodies[1], 1}), ULEB_MORE);
  arena_release(&arena);
}

static void a_statement_in_another_file_discards_those_before(void **state) {
  (void)state;
  struct line_row rows[] = {STATEMENT(2, 133), STATEMENT(1, 10), STATEMENT(1, 11), PLAIN(2, 134)};
  assert_int_equal(line_view_advance(&(struct line_view){0}, rows, COUNT_OF(rows)), 2);
  assert_false(rows[0].is_stop);
  assert_true(rows[1].is_stop && rows[2].is_stop);
}

static void a_line_with_a_discriminator_counts_once(void **state) {
  (void)state;
  struct line_view view = {0};
  struct line_row first = PLAIN(1, 10), second = STATEMENT(1, 10);
  second.discriminator = 1;
  assert_int_equal(line_view_advance(&view, &first, 1), 0);
  assert_int_equal(line_view_advance(&view, &second, 1), NO_INDEX);
  assert_false(second.is_stop);
}

// The input had line 10 as a statement, which discarded the one before it and hid the last.
static void a_line_stays_shown_when_it_is_no_statement(void **state) {
  (void)state;
  for (uint32_t file = 1; file <= 2; file++) {
    struct arena arena = {0};
    line_row_vector rows = {0};
    struct line_writer writer = {.arena = &arena, .rows = &rows, .last_file = 3};
    struct line_row group[] = {STATEMENT(2, 133), PLAIN(1, 10), PLAIN(file, 20)};
    line_writer_add(&writer, &(line_row_vector){group, COUNT_OF(group), 0}, &group[1]);
    struct line_view view = {0};
    line_view_advance(&view, rows.items, rows.count);
    assert_true(same_line(&view.shown, &group[1]));
    assert_true(same_line(vector_last(&rows), &group[2]));
    vector_each (row, &rows)
      assert_false(row->is_stop);
    arena_release(&arena);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(codes_have_the_size_that_was_promised),
      cmocka_unit_test(a_statement_in_another_file_discards_those_before),
      cmocka_unit_test(a_line_with_a_discriminator_counts_once),
      cmocka_unit_test(a_line_stays_shown_when_it_is_no_statement),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
