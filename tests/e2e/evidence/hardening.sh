#!/bin/bash
# What compilers' hardening reads or compares at run time stays where it looks for it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
need clang-14 clang-19

cat >speculation.c <<'C'
#include "subjects.h"
static long numbers[8] = {3, 1, 4, 1, 5, 9, 2, 6};
APART long *moved_pick(long i) { return &numbers[i & 7]; }
APART long kept_sum(long i) { return *moved_pick(i) + *moved_pick(i + 1); }
APART long kept_switch(long i, long (*rest)(long)) {
  switch (i % 6) {
  case 0: return *moved_pick(i) + 1;
  case 1: return *moved_pick(i + 3) * 3;
  case 2: return *moved_pick(i + 5) - 7;
  case 3: return *moved_pick(i + 6) ^ 5;
  case 4: return rest(i);
  default: return numbers[i & 3];
  }
}
APART long leaf_switch(long i, long *from) {
  switch (i % 6) {
  case 0: return from[1] + 1;
  case 1: return from[2] * 3;
  case 2: return from[3] - 7;
  case 3: return from[4] ^ 5;
  case 4: return from[5] << 2;
  default: return from[6];
  }
}
int main(void) {
  long total = 0;
  for (long i = 0; i < 6000; i++) total += kept_switch(i, kept_sum) + leaf_switch(i, numbers);
  printf("%ld\n", total);
}
C
build speculation.c clang-14 -O2 -mspeculative-load-hardening
build speculation.c clang-14 -O1 -mspeculative-load-hardening
build speculation.c clang-19 -O2 -mspeculative-load-hardening -fno-pie -no-pie
build speculation.c clang-19 -O2 -mspeculative-load-hardening -mno-red-zone -Dkept_switch=any

cat >types.cc <<'C'
#include "subjects.h"
static int caught;
#define HANDLER(name) __attribute__((no_sanitize("function"))) void name(void *, void *) { caught++; }
extern "C" {
HANDLER(__ubsan_handle_function_type_mismatch_v1)
HANDLER(__ubsan_handle_function_type_mismatch)
LEAF(SUBJECT)
}
long (*volatile right)(long) = SUBJECT;
int (*volatile wrong)(int) = (int (*)(int))SUBJECT;
int main() {
  long total = 0;
  for (int i = 0; i < 1000; i++) total += right(i) + (BAD_CALLS ? wrong(0) : 0);
  printf("%ld %d\n", total, caught);
}
C
sanitizer=(-O2 -fsanitize=function -fno-sanitize-link-runtime -fno-sanitize-ignorelist -DBAD_CALLS=1 -lstdc++)
build types.cc clang-14 "${sanitizer[@]}" -DSUBJECT=kept_leaf
build types.cc clang-19 "${sanitizer[@]}" -DSUBJECT=moved_leaf
KEEP_SYMBOLS=1 build types.cc clang-19 -O2 -fsanitize=kcfi -DBAD_CALLS=0 -DSUBJECT=moved_leaf

check_modes
expect_report shuffle '[.images[].skips[].reason] | contains(["return-address-formed", "data-at-entry"])'
