#!/bin/bash
# A library reaches its thread-local variables and its exports through the GOT. Code that it reads
# through the former, or through a return address in the latter, is left alone.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"

cat >library.c <<'C'
#include "subjects.h"
LEAF(kept_exported)
LEAF(kept_private)
LEAF(kept_from_start)
SPACER(after_kept)
LEAF(moved_handler)
__thread const char *exported, *from_start = (char *)kept_from_start;
static __thread const char *private;
static __thread long calls, apart[8];
__thread long (*handler)(long);
APART void watch(void) {
  exported = (char *)kept_exported;
  private = (char *)kept_private;
  handler = moved_handler;
}
APART int moved_peek(void) { return *exported; }
APART int moved_peek_private(int i) { return calls++ + apart[i]++ + *private; }
APART int moved_peek_first(void) { return *from_start; }
APART long moved_handle(void) { return handler(9); }

APART int moved_reader(void) {
  const unsigned char *next = __builtin_return_address(0);
  return *next;
}
APART char *moved_locator(void) { return __builtin_return_address(0); }
#define CALLER(name, value) APART int name(int count) { int sum = 0; while (count--) { sum += value; __asm__ volatile("nop"); } return sum; }
CALLER(kept_caller, moved_reader())
CALLER(kept_located, *moved_locator())
CALLER(moved_caller, moved_locator() != 0)
void work(void) {
  watch();
  printf("%d %d %d %ld\n", moved_peek(), moved_peek_private(1), moved_peek_first(), moved_handle());
  printf("%d %d %d\n", kept_caller(3), kept_located(3), moved_caller(3));
}
C

# check COMPILER FLAG...
check() {
  local library mode
  mkdir "$ARCH-$((++variant))"
  cd "$ARCH-$variant" || exit
  build ../library.c "$@" -shared -fPIC -Wl,-soname,libwork.so
  library=$(ls in)
  compile program "in/$library" <<<'void work(void); int main(void) { work(); }'
  export BFARM_PROFILE_DIR=$PWD/counts
  LD_PRELOAD=$PWD/in/$library run ./program >expected 2>/dev/null || fail "the original fails"
  for mode in shuffle instrument optimize; do
    case $mode in
    optimize) rewrite in $mode $mode 0 'profiles: ["counts"]' ;;
    *) rewrite in $mode $mode ;;
    esac
    expect_fates $mode
    expect_equal "$(LD_PRELOAD=$PWD/$mode/$library run ./program 2>/dev/null)" "$(cat expected)" "$mode of $library"
  done
  cd ..
}

variant=0
ARCH=x86_64
need x86_64-linux-gnu-gcc clang-14
check gcc -O0
check gcc -O2 -fno-plt
check gcc -O2 -ftls-model=initial-exec
check gcc -O2 -mtls-dialect=gnu2
check clang-14 -O2 -fno-plt
ARCH=aarch64
need aarch64-linux-gnu-gcc
check gcc -O2 -fno-plt
check gcc -O0 -ftls-model=initial-exec
