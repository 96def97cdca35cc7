#!/bin/bash
# In a stripped static program, memcpy and mprotect have no names to be known by.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
need aarch64-linux-gnu-gcc qemu-aarch64

cat >program.c <<'C'
#include "subjects.h"
LEAF(kept_copied)
SPACER(spacer)
LEAF(kept_opened)
LEAF(moved_called)
volatile size_t size = 16;
long (*volatile pointer)(long) = moved_called;
int main(void) {
  unsigned long copy[2];
  memcpy(copy, kept_copied, size);
  printf("%lx %d %ld\n", copy[0], mprotect(PAGE_OF(kept_opened), 4096, OPEN), pointer(27));
}
C
for ARCH in x86_64 aarch64; do
  rm -rf in
  build program.c gcc -O2 -static -fno-builtin
  rewrite in "$ARCH" shuffle
  expect_fates "$ARCH"
  same_behaviour in/* "$ARCH"/program*
done
