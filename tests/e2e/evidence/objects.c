// Addresses that one function returns or stores, and another uses.
#include "subjects.h"

#include <stdlib.h>

LEAF(kept_returned)
LEAF(kept_returned_instead)
LEAF(kept_returned_twice)
LEAF(kept_put_out)
LEAF(kept_on_stack)
LEAF(kept_in_global)
LEAF(kept_in_heap)
LEAF(kept_behind_global)
LEAF(kept_by_getter)
LEAF(kept_in_singleton)
LEAF(kept_registered)
LEAF(kept_looked_up)
SPACER(after_kept)
LEAF(moved_callback)
LEAF(moved_returned)

typedef long function(long);

struct hook {
  function *callback;
  long name[3];
  void *target;
};

volatile int one = 1;
struct hook global, *current;
void *variable;
static struct {
  long flags;
  void *target;
} registry[4];
static int registered;
static const struct {
  const char *name;
  void *address;
} table[] = {{"leaf", kept_looked_up}, {"again", kept_looked_up}, {0}};

APART int moved_open(void *code) {
  return mprotect(PAGE_OF(code), 4096, OPEN) + *(unsigned char *)code;
}

APART void *moved_choose(int which) {
  return which ? kept_returned : kept_returned_instead;
}

APART void *moved_inner(void) {
  one = 1;
  return kept_returned_twice;
}

APART void *moved_outer(void) {
  void *code = moved_inner();
  one = 1;
  return code;
}

APART function *moved_give_callback(void) {
  return moved_returned;
}

APART void moved_put_out(void **place) {
  *place = kept_put_out;
}

APART void moved_construct(struct hook *hook, void *target, function *callback) {
  hook->target = target;
  hook->callback = callback;
}

APART struct hook *moved_create(void *target) {
  struct hook *hook = calloc(1, sizeof *hook);
  moved_construct(hook, target, moved_callback);
  return hook;
}

APART int moved_is_ready(struct hook *hook) {
  return hook->target != NULL;
}

APART long moved_install(struct hook *hook) {
  return moved_open(hook->target) + hook->callback(7);
}

APART void *moved_get(void) {
  return variable;
}

APART struct hook *moved_singleton(void) {
  static struct hook only;
  if (!only.target)
    moved_construct(&only, kept_in_singleton, moved_callback);
  return &only;
}

APART void moved_register(void *target) {
  registry[registered++].target = target;
}

APART int moved_open_registered(void) {
  int sum = 0;
  for (int i = 0; i < registered; i++)
    sum += moved_open(registry[i].target);
  return sum;
}

APART void *moved_look_up(const char *name) {
  for (int i = 0; table[i].name; i++)
    if (!strcmp(table[i].name, name))
      return table[i].address;
  return NULL;
}

APART void moved_prepare(void) {
  moved_construct(&global, kept_in_global, moved_callback);
  current = moved_create(kept_behind_global);
  variable = kept_by_getter;
  moved_register(kept_registered);
}

APART long moved_use_local(void) {
  struct hook local;
  moved_construct(&local, kept_on_stack, moved_callback);
  return moved_is_ready(&local) ? moved_install(&local) : 0;
}

int main(void) {
  void *code;
  moved_prepare();
  moved_put_out(&code);
  printf("%d\n", moved_open(code));
  printf("%d %d\n", moved_open(moved_choose(one)), moved_open(moved_outer()));
  printf("%ld %ld\n", moved_use_local(), moved_install(moved_create(kept_in_heap)));
  printf("%ld %ld\n", moved_install(&global), moved_install(current));
  printf("%d %ld\n", moved_open(moved_get()), moved_install(moved_singleton()));
  printf("%d %d\n", moved_open_registered(), moved_open(moved_look_up("leaf")));
  printf("%ld\n", moved_give_callback()(9));
}
