// An address that waits for its use, while other things happen.
#include "subjects.h"

#include <stdlib.h>

LEAF(kept_in_nested_field)
LEAF(kept_across_wrapper)
LEAF(kept_in_large_frame)
LEAF(kept_found_last)
SPACER(after_kept)
LEAF(moved_leaf)

volatile int options[32];
const char *volatile wanted = "last";

struct hook {
  const char *name;
  void *target;
};

struct engine {
  int number;
  struct hook *hook;
};

APART void moved_nest(struct engine *engine) {
  engine->hook->target = kept_in_nested_field;
  puts("nested");
  printf("%x\n", *(bytes)engine->hook->target);
}

#define SHOW(i)                                                                                    \
  if (flags[i])                                                                                    \
    printf("option %d\n", i);
#define SHOW_4(i) SHOW(i) SHOW(i + 1) SHOW(i + 2) SHOW(i + 3)
#define SHOW_16(i) SHOW_4(i) SHOW_4(i + 4) SHOW_4(i + 8) SHOW_4(i + 12)

APART void moved_show(volatile int *flags){SHOW_16(0) SHOW_16(16)}

APART void moved_wrapper(void) {
  moved_show(options);
}

APART void moved_wait(void) {
  bytes code = options[0] ? (bytes) "none" : (bytes)kept_across_wrapper;
  moved_wrapper();
  printf("%x\n", *code);
}

APART void moved_apply(struct hook *hook) {
  printf("%s %x\n", hook->name, *(bytes)hook->target);
}

APART void moved_large_frame(void) {
  char buffer[1 << 16];
  struct hook hook = {"large", kept_in_large_frame};
  snprintf(buffer, sizeof buffer, "%s", wanted);
  puts(buffer);
  moved_apply(&hook);
}

#define EACH_OTHER(X) X(a) X(b) X(c) X(d) X(e) X(f) X(g) X(h) X(i) X(j) X(k) X(l)
#define DEFINE(name) LEAF(kept_found_##name)
#define FIND(name)                                                                                 \
  if (!strcmp(text, #name))                                                                        \
    return kept_found_##name;

EACH_OTHER(DEFINE)

APART void *moved_find(const char *text) {
  EACH_OTHER(FIND)
  FIND(last)
  return NULL;
}

APART void moved_look_up(void) {
  bytes code = moved_find(wanted);
  if (!code)
    abort();
  printf("%x\n", *code);
}

int main(void) {
  moved_nest(&(struct engine){1, malloc(sizeof(struct hook))});
  moved_wait();
  moved_large_frame();
  moved_look_up();
  printf("%ld\n", moved_leaf(27));
}
