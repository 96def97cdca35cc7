// Functions that are read through records, which a table or another record points to.
#include "subjects.h"

struct record {
  const char *name;
  void *function;
  long (*callback)(long);
  struct record *next;
};

#define RECORD(name, next)                                                                         \
  LEAF(kept_##name)                                                                                \
  struct record name = {#name, kept_##name, moved_called, next};

LEAF(moved_called)
RECORD(listed_0, NULL)
RECORD(listed_1, NULL)
RECORD(listed_2, NULL)
RECORD(indexed_0, NULL)
RECORD(indexed_1, NULL)
RECORD(indexed_2, NULL)
RECORD(passed_0, NULL)
RECORD(passed_1, NULL)
RECORD(passed_2, NULL)
RECORD(local_0, NULL)
RECORD(local_1, NULL)
RECORD(local_2, NULL)
RECORD(sparse_0, NULL)
RECORD(sparse_1, NULL)
LEAF(kept_grouped_0)
LEAF(kept_grouped_1)
LEAF(kept_grouped_2)
LEAF(kept_grouped_3)
LEAF(kept_ended_0)
LEAF(kept_ended_1)
LEAF(kept_ended_2)
RECORD(linked_9, NULL)
RECORD(linked_8, &linked_9)
RECORD(linked_7, &linked_8)
RECORD(linked_6, &linked_7)
RECORD(linked_5, &linked_6)
RECORD(linked_4, &linked_5)
RECORD(linked_3, &linked_4)
RECORD(linked_2, &linked_3)
RECORD(linked_1, &linked_2)
RECORD(linked_0, &linked_1)

volatile int three = 3;
GAP(first_gap)
struct record *listed[] = {&listed_0, &listed_1, &listed_2, NULL};
GAP(second_gap)
struct {
  long number;
  struct record *record;
} indexed[] = {{1, &indexed_0}, {2, &indexed_1}, {3, &indexed_2}};
GAP(third_gap)
struct record *passed[] = {&passed_0, &passed_1, &passed_2};
GAP(fourth_gap)
struct record *sparse[] = {NULL, NULL, &sparse_0, NULL, &sparse_1, NULL};
GAP(fifth_gap)
struct record first_group[] = {{"a", kept_grouped_0}, {"b", kept_grouped_1}};
GAP(sixth_gap)
struct record second_group[] = {{"c", kept_grouped_2}, {"d", kept_grouped_3}};
GAP(seventh_gap)
struct {
  const char *name;
  struct record *records;
  long count;
} groups[] = {{"first", first_group, 2}, {"second", second_group, 2}};
GAP(eighth_gap)
struct record ended_group[] = {{"a", kept_ended_0}, {"b", kept_ended_1}, {"c", kept_ended_2}, {0}};
GAP(ninth_gap)
struct record *ended[] = {ended_group, NULL};
GAP(last_gap)

struct operations {
  long (*open)(long);
  long (*close)(long);
};

struct device {
  long number;
  const struct operations *operations;
};

LEAF(open_any)
LEAF(kept_closing_device)
LEAF(kept_closing_current)
const struct operations of_device = {open_any, kept_closing_device};
const struct operations of_current = {open_any, kept_closing_current};
const struct operations *current;

APART void moved_select(void) {
  current = &of_current;
}

APART void moved_show_current(void) {
  printf("%x %ld\n", *(bytes)current->close, current->open(7));
}

APART void moved_show_device(const struct device *device) {
  printf("%x %ld\n", *(bytes)device->operations->close, device->operations->open(7));
}

APART void moved_make_device(void) {
  struct device device = {three, &of_device};
  moved_show_device(&device);
}

APART void moved_show(const struct record *record) {
  printf("%x %ld\n", *(bytes)record->function, record->callback(7));
}

APART void moved_show_code(bytes code) {
  printf("%x\n", *code);
}

APART void moved_step(void) {
  for (struct record **each = listed; *each; each++)
    printf("%x\n", *(bytes)(*each)->function);
}

APART void moved_index(void) {
  for (int i = 0; i < three; i++)
    moved_show(indexed[i].record);
}

APART void moved_show_all(struct record **records, int count) {
  for (int i = 0; i < count; i++)
    moved_show(records[i]);
}

APART void moved_gather(void) {
  struct record *records[] = {&local_0, &local_1, &local_2};
  for (int i = 0; i < three; i++)
    moved_show(records[i]);
}

APART void moved_follow(void) {
  for (const struct record *each = &linked_0; each; each = each->next)
    moved_show(each);
}

APART void moved_sift(void) {
  for (int i = 0; i < 2 * three; i++)
    if (sparse[i])
      printf("%x\n", *(bytes)sparse[i]->function);
}

APART void moved_nest(void) {
  for (int i = 0; i < three - 1; i++)
    for (int j = 0; j < groups[i].count; j++)
      printf("%x\n", *(bytes)groups[i].records[j].function);
}

APART void moved_run_to_end(void) {
  for (int i = 0; ended[i]; i++)
    for (const struct record *each = ended[i]; each->name; each++)
      moved_show_code(each->function);
}

int main(void) {
  moved_select();
  moved_show_current();
  moved_make_device();
  moved_run_to_end();
  moved_sift();
  moved_nest();
  moved_step();
  moved_index();
  moved_show_all(passed, three);
  moved_gather();
  moved_follow();
}
