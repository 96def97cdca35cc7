// SFrame rows that the assemblers at hand do not write, and damaged tables.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "common/unwind/sframe.h"

#define BYTES(...)                                                                                 \
  ((struct bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})})

enum {
  STACK_POINTER = 7,
  ADDRESS = 0x2000,
};

static void expect_pushed(bool is_flexible, struct sframe_row row, struct sframe_row expected) {
  struct arena arena = {0};
  const struct sframe_function function = {.second_info = is_flexible};
  row = sframe_row_after_push(&function, row, STACK_POINTER, 128, &arena);
  assert_true(sframe_rows_equal(&row, &expected));
  arena_release(&arena);
}

static void pushes_move_only_what_counts_from_the_stack_pointer(void **state) {
  (void)state;
  // CFA = sp + 16, with the frame pointer at CFA - 16. Both words grow to two bytes.
  expect_pushed(false, (struct sframe_row){0, 0x05, BYTES(16, 0xf0)},
                (struct sframe_row){0, 0x25, BYTES(144, 0, 0xf0, 0xff)});
  const struct sframe_row framed = {0, 0x04, BYTES(16, 0xf0)}, outermost = {0, 0x01, {0}};
  expect_pushed(false, framed, framed);
  expect_pushed(false, outermost, outermost);
  // CFA = sp + 8, no rule for the return address, and the frame pointer at *(fp + 0).
  expect_pushed(true, (struct sframe_row){0, 0x0a, BYTES(0x39, 8, 0, 0x33, 0)},
                (struct sframe_row){0, 0x2a, BYTES(0x39, 0, 136, 0, 0, 0, 0x33, 0, 0, 0)});
}

// Whatever is accepted must be written back to the same functions.
static bool survives(struct bytes bytes, struct arena *arena) {
  struct sframe table, again;
  struct buffer out = {.arena = arena};
  struct error error;
  if (!sframe_parse(bytes, ADDRESS, arena, &table, &error) ||
      !sframe_write(&table, ADDRESS, &out, &error))
    return false;
  assert_true(sframe_parse(buffer_bytes(&out), ADDRESS, arena, &again, &error));
  assert_int_equal(again.functions.count, table.functions.count);
  for (size_t i = 0; i < table.functions.count; i++) {
    assert_int_equal(again.functions.items[i].address, table.functions.items[i].address);
    assert_int_equal(again.functions.items[i].rows.count, table.functions.items[i].rows.count);
  }
  return true;
}

static void damage_is_reported_or_harmless(void **state) {
  (void)state;
  struct arena arena = {0};
  struct sframe_row rows[] = {{0, 0x03, BYTES(8)}, {300, 0x05, BYTES(16, 0xf0)}};
  struct sframe_function functions[] = {{0x1000, 8, .rows = {rows, 1, 0}},
                                        {0x1010, 400, .rows = {rows, 2, 0}}};
  for (uint8_t version = 1; version <= 3; version++) {
    const struct sframe table = {version, 0, BYTES(3, 0, 0xf8), .functions = {functions, 2, 0}};
    struct buffer out = {.arena = &arena};
    struct error error;
    assert_true(sframe_write(&table, ADDRESS, &out, &error));
    assert_true(survives(buffer_bytes(&out), &arena));
    for (size_t place = 0; place < out.size; place++) {
      assert_false(survives((struct bytes){out.data, place}, &arena));
      for (unsigned bit = 0; bit < 8; bit++) {
        out.data[place] ^= (uint8_t)(1 << bit);
        survives(buffer_bytes(&out), &arena);
        out.data[place] ^= (uint8_t)(1 << bit);
      }
    }
  }
  arena_release(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(pushes_move_only_what_counts_from_the_stack_pointer),
      cmocka_unit_test(damage_is_reported_or_harmless),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
