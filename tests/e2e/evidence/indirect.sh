#!/bin/bash
# Code that is read through a thread's variable or argument, a closure or deep wrappers is left alone.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"

cat >indirect.cc <<'END'
#include "subjects.h"
#include <algorithm>
#include <functional>
#include <pthread.h>
extern "C" {
LEAF(kept_by_thread)
LEAF(kept_by_closure)
LEAF(kept_copied)
LEAF(kept_by_function)
LEAF(kept_captured)
LEAF(kept_passed)
LEAF(kept_by_getter)
LEAF(kept_by_routine)
SPACER(after_kept)
LEAF(moved_by_thread)
LEAF(moved_by_closure)
LEAF(moved_captured)
}
__thread long (*handler)(long);
__thread const char *watched;
APART void watch() { watched = (const char *)kept_by_thread; }
APART int peek() { return *watched; }
APART void install() { handler = moved_by_thread; }
APART long handle() { return handler(9); }
template <class Job> APART long perform(const Job &job) { return job(); }
APART long enclose() {
  const char *code = (const char *)kept_by_closure;
  long (*function)(long) = moved_by_closure;
  return perform([&] { return *code + function(7); });
}
APART int copy() {
  char saved[8];
  std::copy_n((const char *)kept_copied, sizeof saved, saved);
  return saved[0];
}
APART void *routine(void *code) { return (void *)(long)*(const char *)code; }
APART void *delegate() {
  pthread_t thread;
  void *result;
  pthread_create(&thread, 0, routine, (void *)kept_by_routine);
  pthread_join(thread, &result);
  return result;
}
APART long capture() {
  const char *code = (const char *)kept_captured;
  long (*function)(long) = moved_captured;
  std::function<long()> job = [=] { return *code + function(7); };
  return job();
}
APART long pass() {
  const char *code = (const char *)kept_passed;
  return perform(std::function<long()>([=] { return *code; }));
}
__thread const char *noted;
APART const char *get_noted() { return noted; }
APART void note() { noted = (const char *)kept_by_getter; }
APART int peek_noted() { return *get_noted(); }
int main() {
  const char *code = (const char *)kept_by_function;
  printf("%ld\n", perform(std::function<long()>([&] { return *code; })));
  note();
  printf("%ld %ld %d\n", capture(), pass(), peek_noted());
  watch();
  install();
  printf("%d %ld %ld %d %p\n", peek(), handle(), enclose(), copy(), delegate());
}
END
for ARCH in x86_64 aarch64; do
  need "$ARCH-linux-gnu-g++"
  mkdir $ARCH
  (
    cd $ARCH || exit
    for level in -O0 -O2; do
      build ../indirect.cc gcc $level -lstdc++
    done
    [ $ARCH != x86_64 ] || build ../indirect.cc gcc -O2 -fPIC -ftls-model=initial-exec -lstdc++
    check_modes
  )
done
