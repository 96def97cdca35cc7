// Sorting, searching, the heap, the hash table, and numbers through buffers and cursors.
#include <setjmp.h>
#include <stdarg.h>

#include "common/base/cursor.h"
#include "common/base/directory.h"
#include "common/base/heap.h"
#include "common/base/table.h"

#undef fail
#include <cmocka.h>

struct item {
  uint64_t key;
  uint64_t order;
};
typedef VECTOR(struct item) item_vector;

static void sorting_is_stable_and_searchable(void **state) {
  (void)state;
  uint64_t seed = 1;
  for (size_t count = 0; count < 3000; count += 1 + count / 3) {
    struct arena arena = {0};
    item_vector items = {0};
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
      vector_push(&arena, &items, {next_random(&seed) % 50 << (count % 7 * 9), i});
    vector_sort(&items);
    for (size_t i = 0; i < count; i++) {
      const struct item *item = &items.items[i];
      sum += item->order;
      if (i && item[-1].key == item->key)
        assert_true(item[-1].order < item->order);
      else
        assert_int_equal(vector_lower_bound(&items, item->key), i);
      assert_true(!i || item[-1].key <= item->key);
    }
    assert_int_equal(2 * sum, count * (count - 1));
    assert_int_equal(vector_lower_bound(&items, UINT64_MAX), count);
    arena_release(&arena);
  }
}

struct large_item {
  uint64_t filler[4];
  struct item item;
};

static void large_items_are_sorted_alike(void **state) {
  (void)state;
  uint64_t seed = 3;
  for (size_t count = 0; count < 1000; count += 1 + count / 2) {
    struct arena arena = {0};
    item_vector small = {0};
    VECTOR(struct large_item) large = {0};
    for (size_t i = 0; i < count; i++) {
      vector_push(&arena, &small, {next_random(&seed) % 300, i});
      vector_push(&arena, &large, {.item = small.items[i]});
    }
    vector_sort(&small);
    vector_sort_by(&large, item.key);
    for (size_t i = 0; i < count; i++)
      assert_memory_equal(&large.items[i].item, &small.items[i], sizeof(struct item));
    arena_release(&arena);
  }
}

static void all_searches_agree(void **state) {
  (void)state;
  uint64_t seed = 2;
  for (size_t count = 0; count < 1000; count += 1 + count / 5) {
    struct arena arena = {0};
    address_vector keys = {0};
    vector_reserve(&arena, &keys, 1);
    // Keys are dense, sparse or in clusters, and reach both ends of their range.
    for (size_t i = 0; i < count; i++)
      vector_push(&arena, &keys,
                  (uint64_t)((int64_t)next_random(&seed) >> (count * 7 % 64)) + count % 2 * 5000);
    vector_sort(&keys);
    struct directory directory = vector_directory(&arena, &keys);
    for (size_t i = 0; i < 3 * count + 3; i++) {
      uint64_t key = (i / 3 < count ? keys.items[i / 3] : 0) + i % 3 - 1;
      size_t expected = 0;
      while (expected < count && keys.items[expected] < key)
        expected++;
      assert_int_equal(directory_lower_bound(&directory, &keys, key), expected);
      assert_int_equal(near_lower_bound(keys.items, count, sizeof key, key), expected);
      uint64_t *same = NULL, *floor = NULL;
      vector_each (item, &keys) {
        same = !same && *item == key ? item : same;
        floor = *item <= key && *item < UINT64_MAX ? item : floor;
      }
      assert_ptr_equal(vector_find(&keys, key), same);
      assert_ptr_equal(vector_floor(&keys, key), floor);
      assert_ptr_equal(directory_floor(&directory, &keys, key), floor);
    }
    arena_release(&arena);
  }
}

static void a_slice_is_copied_when_it_grows(void **state) {
  (void)state;
  struct arena arena = {0};
  address_vector all = {0};
  for (uint64_t i = 0; i < 10000; i++)
    vector_push(&arena, &all, 2 * i);
  address_vector slice;
  vector_slice(&slice, &all, 3, 8);
  vector_push(&arena, &slice, 99);
  assert_memory_equal(slice.items, ((uint64_t[]){4, 6, 99}), 3 * sizeof(uint64_t));
  assert_int_equal(all.items[4], 8);
  arena_release(&arena);
}

static void the_heap_gives_the_least_first(void **state) {
  (void)state;
  struct arena arena = {0};
  struct heap heap = {0};
  for (uint32_t i = 0; i < 1000; i++)
    heap_push(&arena, &heap, (struct heap_item){i * 7 % 1000 / 2, i * 7 % 1000, 0});
  for (uint32_t i = 0; i < 1000; i++)
    assert_int_equal(heap_pop(&heap).index, i);
  assert_true(descending_key(2.5) < descending_key(0.1) && descending_key(0.1) < descending_key(0));
  arena_release(&arena);
}

static void numbers_survive_their_encodings(void **state) {
  (void)state;
  struct arena arena = {0};
  struct buffer buffer = {.arena = &arena};
  buffer_uleb(&buffer, 12857);
  buffer_sleb(&buffer, -129);
  assert_memory_equal(buffer.data, "\xb9\x64\xff\x7e", 4); // The DWARF standard's examples.
  for (unsigned bit = 0; bit < 64; bit++) {
    buffer.size = 0;
    uint64_t value = (uint64_t)1 << bit;
    buffer_uleb(&buffer, value);
    buffer_sleb(&buffer, (int64_t)value);
    buffer_sleb(&buffer, (int64_t)~value);
    struct cursor cursor = cursor_over(buffer_bytes(&buffer), "numbers");
    assert_int_equal(cursor_uleb(&cursor), value);
    assert_int_equal(cursor_sleb(&cursor), value);
    assert_int_equal(cursor_sleb(&cursor), ~value);
    assert_false(cursor.failed || cursor_left(&cursor));
  }
  arena_release(&arena);
}

static void a_short_read_is_reported_where_it_began(void **state) {
  (void)state;
  struct cursor cursor = cursor_over((struct bytes){(const uint8_t *)"abcde", 5}, "the sample");
  assert_int_equal(cursor_u16(&cursor), 0x6261);
  assert_string_equal(cursor_text(&cursor), "");
  assert_int_equal(cursor_u8(&cursor), 0);
  struct error error;
  assert_false(cursor_check(&cursor, &error));
  assert_string_equal(error.text, "the sample is cut short or damaged at offset 0x2");
}

static void the_table_agrees_with_an_array(void **state) {
  (void)state;
  enum {
    SIDE = 70
  };
  uint64_t expected[SIDE][SIDE] = {0};
  struct table table = {0};
  uint64_t seed = 1;
  for (size_t step = 0; step < 100000; step++) {
    struct table_key key = {next_random(&seed) % SIDE, next_random(&seed) % SIDE};
    uint64_t *value = &expected[key.first][key.second];
    assert_int_equal(table_get(&table, key), *value);
    if (step % 3) {
      assert_int_equal(++*table_put(&table, key), ++*value);
    } else {
      table_remove(&table, key);
      *value = 0;
    }
  }
  size_t count = table.count;
  table_entry_vector entries = table_sort(&table);
  size_t next = 0;
  for (uint64_t first = 0; first < SIDE; first++) {
    for (uint64_t second = 0; second < SIDE; second++) {
      struct table_entry entry = {{first, second}, expected[first][second]};
      if (entry.value)
        assert_memory_equal(&entries.items[next++], &entry, sizeof entry);
    }
  }
  assert_int_equal(entries.count, next);
  assert_int_equal(count, next);
  table_free(&table);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sorting_is_stable_and_searchable),
      cmocka_unit_test(large_items_are_sorted_alike),
      cmocka_unit_test(all_searches_agree),
      cmocka_unit_test(a_slice_is_copied_when_it_grows),
      cmocka_unit_test(the_heap_gives_the_least_first),
      cmocka_unit_test(the_table_agrees_with_an_array),
      cmocka_unit_test(numbers_survive_their_encodings),
      cmocka_unit_test(a_short_read_is_reported_where_it_began),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
