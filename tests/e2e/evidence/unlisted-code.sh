#!/bin/bash
# Code that has no unwind record or symbol may read and patch the functions that have one.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
ARCH=x86_64
need x86_64-linux-gnu-gcc

cat >listed.c <<'C'
#include "subjects.h"
LEAF(kept_patched)
LEAF(kept_read)
SPACER(after_kept)
LEAF(moved_called)
unsigned char *chosen;
APART void choose(void) { chosen = (unsigned char *)kept_read; }
C
cat >unlisted.c <<'C'
#include "subjects.h"
long kept_patched(long), moved_called(long), (*volatile pointer)(long);
extern unsigned char *chosen;
void choose(void);
int main(void) {
  printf("%ld\n", kept_patched(9));
  mprotect(PAGE_OF(kept_patched), 8192, OPEN);
  memcpy(kept_patched, "\xb8\7\0\0\0\xc3", 6); // mov $7, %eax; ret
  choose();
  pointer = moved_called;
  printf("%ld %x %ld\n", kept_patched(9), *chosen, pointer(9));
}
C
tool gcc -O2 -fno-builtin -fno-asynchronous-unwind-tables -w -I"$HERE" -c unlisted.c
build listed.c gcc -O2 unlisted.o
build listed.c gcc -O2 unlisted.o -no-pie
check_modes
