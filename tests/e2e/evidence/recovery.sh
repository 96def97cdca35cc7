#!/bin/bash
# gccgo lets a function recover from a panic if it returns to just before a label of its caller.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"

cat >recovery.c <<'C'
#include "subjects.h"
static uintptr_t label;
static long recovered;
APART int note(void *address) {
  label = (uintptr_t)address;
  return 0;
}
// Arguments on the stack put an instruction between the call and the label.
APART void moved_deferred(long a, long b, long c, long d, long e, long f, long g, long h) {
  recovered += label - (uintptr_t)__builtin_return_address(0) <= 16;
}
APART void kept_thunk(long i) {
  if (note(&&after)) goto after;
  moved_deferred(i, i, i, i, i, i, i, i);
after:;
}
int main(void) {
  for (long i = 0; i < 6000; i++) kept_thunk(i);
  printf("%ld\n", recovered);
  return recovered != 6000;
}
C
build recovery.c gcc -O0
build recovery.c gcc -O0 -fno-pie -no-pie

check_modes
expect_report shuffle '[.images[].skips[].reason] | contains(["return-address-formed"])'
