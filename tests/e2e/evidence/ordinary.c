// What programs commonly do with addresses of functions and labels. None of it is evidence.
#include "subjects.h"

#include <signal.h>
#include <stdlib.h>

typedef long (*operation)(long);
LEAF(moved_a)
LEAF(moved_b)
LEAF(moved_c)

struct object {
  const char *name;
  operation method;
  const long *data;
};

static const long numbers[] = {-4096, -8192, -5000, -3000, 0x401136, 0x401200, 0x400700};
static const struct object objects[] = {{"a", moved_a, numbers}, {"b", moved_b, numbers + 2}};
operation volatile chosen = moved_c;

APART int moved_order(const void *a, const void *b) {
  return *(const long *)a < *(const long *)b ? -1 : *(const long *)a > *(const long *)b;
}

APART void moved_farewell(void) {
  puts("bye");
}

APART void moved_on_signal(int number) {
  chosen = moved_b;
}

APART long moved_apply(operation function, const long *data, size_t count) {
  long total = 0;
  for (size_t i = 0; function && i < count; i++)
    total += function == moved_a ? 1 : function(labs(data[i]));
  return total;
}

APART long moved_use(const struct object *object) {
  return object->method(labs(*object->data)) + object->name[0];
}

APART long moved_interpret(const unsigned char *code) {
  static void *const labels[] = {&&stop, &&add, &&apply};
  long value = 1;
  goto *labels[*code++];
add:
  value += 26;
  goto *labels[*code++];
apply:
  value = moved_b(value);
  goto *labels[*code++];
stop:
  return value;
}

APART long moved_switch(int which) {
  switch (which) {
  case 0:
    abort();
  case 1:
    return moved_a(5) + 1;
  case 2:
    return moved_b(6) * 3;
  case 3:
    exit(9);
  case 4:
    return moved_c(7) - 2;
  case 5:
    return moved_a(8) ^ 4;
  default:
    return 0;
  }
}

APART void moved_jit(void) {
  operation *page = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  operation function = moved_c;
  memcpy(page, &function, sizeof function);
  mprotect(page, 4096, PROT_READ);
  printf("%ld\n", (*page)(27));
}

int main(int argc, char **argv) {
  long sorted[] = {3, 1, 2};
  qsort(sorted, 3, sizeof *sorted, moved_order);
  atexit(moved_farewell);
  signal(SIGUSR1, moved_on_signal);
  struct object local = {"local", moved_c, sorted}, copy;
  memcpy(&copy, &objects[argc], sizeof copy);
  printf("%ld %ld %ld\n", moved_use(&local), moved_use(&copy), moved_use(&objects[argc - 1]));
  printf("%ld %d\n", moved_apply(moved_b, numbers, 7), chosen == moved_c);
  printf("%ld %ld\n", moved_interpret((const unsigned char *)"\1\2\1"), moved_switch(argc));
  printf("%d\n", (char *)moved_c - (char *)moved_a != 0);
  moved_jit();
}
