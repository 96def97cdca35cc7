// Records and frames: exact bytes, round trips, and damage.
#include <setjmp.h>
#include <stdarg.h>

#include "common/base/numbers.h"
#include "common/base/vector.h"
#include "common/wire/frame.h"

#undef fail
#include <cmocka.h>

struct leaf {
  uint8_t small;
  const char *text;
};
RECORD_TYPE(leaf, UNSIGNED_FIELD(leaf, small), TEXT_FIELD(leaf, text));

struct tree {
  uint64_t large;
  struct bytes bytes;
  uint16_t plain[2];
  index_vector packed;
  struct leaf one;
  VECTOR(struct leaf) many;
};
RECORD_TYPE(tree, UNSIGNED_FIELD(tree, large), BYTES_FIELD(tree, bytes), PLAIN_FIELD(tree, plain),
            PACKED_FIELD(tree, packed), RECORD_FIELD(tree, one, leaf_type),
            RECORDS_FIELD(tree, many, leaf_type));

#define BYTES(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

// Written from the msgpack specification.
#define PACKED_TREE                                                                                \
  BYTES("\x96\xcf\xff\xff\xff\xff\xff\xff\xff\xfe\xc4\x02\x00\x01\xc4\x04\x01\x00\x02\x00"         \
        "\xc4\x04\x07\x00\x00\x00\x92\xcc\xc8\xc0\x92\x92\x01\xc4\x00\x92\x02\xc4\x02\xff!")

static void a_record_is_plain_msgpack(void **state) {
  (void)state;
  struct arena arena = {0};
  struct error error;
  struct tree tree;
  assert_true(record_unpack(&tree_type, PACKED_TREE, &arena, &tree, &error));
  assert_int_equal(tree.large, UINT64_MAX - 1);
  assert_true(bytes_equal(tree.bytes, BYTES("\0\1")));
  assert_int_equal(tree.plain[1], 2);
  assert_int_equal(tree.packed.count, 1);
  assert_int_equal(tree.packed.items[0], 7);
  assert_int_equal(tree.one.small, 200);
  assert_null(tree.one.text);
  assert_int_equal(tree.many.count, 2);
  assert_string_equal(tree.many.items[0].text, "");
  assert_string_equal(tree.many.items[1].text, "\xff!");

  struct buffer packed = {.arena = &arena};
  record_pack(&tree_type, &tree, &packed);
  assert_true(bytes_equal(buffer_bytes(&packed), PACKED_TREE));
  vector_push(&arena, &tree.packed, 8);
  assert_int_equal(tree.packed.items[0], 7);
  arena_release(&arena);
}

static void expect_refusal(const struct record_type *type, struct bytes packed, const char *words) {
  struct arena arena = {0};
  struct error error;
  struct tree room;
  assert_false(record_unpack(type, packed, &arena, &room, &error));
  if (!strstr(error.text, words))
    fail_msg("\"%s\" lacks \"%s\"", error.text, words);
  arena_release(&arena);
}

static void a_wrong_record_is_refused_by_field(void **state) {
  (void)state;
  for (size_t size = 0; size < PACKED_TREE.size; size++)
    expect_refusal(&tree_type, (struct bytes){PACKED_TREE.data, size}, "whole msgpack value");
  expect_refusal(&leaf_type, BYTES("\x92\x01\xc0\x00"), "whole msgpack value");
  expect_refusal(&leaf_type, BYTES("\x91\x01"), "array of 2 fields");
  expect_refusal(&leaf_type, BYTES("\x92\xcd\x01\x00\xc0"), "leaf.small: too large");
  expect_refusal(&leaf_type, BYTES("\x92\xff\xc0"), "leaf.small: not an unsigned");
  expect_refusal(&leaf_type, BYTES("\x92\x01\xc4\x01\x00"), "leaf.text: the text contains a zero");
  expect_refusal(&tree_type, BYTES("\x96\x00\xc4\x00\xc4\x00\x00\x00\x00"), "tree.plain: 0 bytes");
  expect_refusal(&tree_type, BYTES("\x96\x00\xc4\x00\xc4\x04....\xc4\x01.\x00\x00"), "tree.packed");
}

static void a_header_has_the_documented_layout(void **state) {
  (void)state;
  struct frame frame = {FRAME_REQUEST, 3, true, 4, 5, 6, 7, NULL};
  uint8_t header[FRAME_HEADER_SIZE];
  frame_write_header(&frame, header);
  assert_memory_equal(header, "BFRM\1\2\3\1\4\0\0\0\5\0\0\0\6\0\0\0\7\0\0\0", sizeof header);

  const struct {
    size_t offset;
    const char *words;
  } damages[] = {{0, "expected a frame"}, {4, "version"}, {15, "sizes"}, {19, "sizes"}};
  for (size_t i = 0; i < COUNT_OF(damages); i++) {
    struct error error;
    header[damages[i].offset] ^= 0x80;
    assert_false(frame_read_header(header, &frame, &error));
    assert_non_null(strstr(error.text, damages[i].words));
    header[damages[i].offset] ^= 0x80;
  }
}

static void payloads_come_back_and_damage_shows(void **state) {
  (void)state;
  uint64_t random = 1;
  for (size_t size = 1; size < 3 << 20; size = size * 3 + 1) {
    for (uint64_t variety = 2; variety <= 256; variety *= 128) {
      struct arena arena = {0};
      uint8_t *data = arena_array(&arena, size, 1);
      for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)(next_random(&random) % variety);
      struct frame frame = {.slow_link = size % 2};
      struct bytes payload;
      struct error error;
      assert_true(frame_set_payload(&frame, (struct bytes){data, size}, &arena, &error));
      assert_int_equal(frame.stored_size < size,
                       variety == 2 && size >= (frame.slow_link ? 32 << 10 : 1 << 20));
      assert_true(frame_payload(&frame, &arena, &payload, &error));
      assert_true(bytes_equal(payload, (struct bytes){data, size}));
      ((uint8_t *)frame.stored)[next_random(&random) % frame.stored_size] ^= 1;
      assert_false(frame_payload(&frame, &arena, &payload, &error));
      arena_release(&arena);
    }
  }
}

static void an_oversized_payload_is_refused_unread(void **state) {
  (void)state;
  struct frame frame;
  struct error error;
  assert_false(frame_set_payload(&frame, (struct bytes){NULL, FRAME_SIZE_LIMIT + 1}, NULL, &error));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_record_is_plain_msgpack),
      cmocka_unit_test(a_wrong_record_is_refused_by_field),
      cmocka_unit_test(a_header_has_the_documented_layout),
      cmocka_unit_test(payloads_come_back_and_damage_shows),
      cmocka_unit_test(an_oversized_payload_is_refused_unread),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
