#!/bin/bash
# A function's address may be that of a PLT stub, or come from a resolver. Code is read and patched there too.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
need x86_64-linux-gnu-gcc aarch64-linux-gnu-gcc qemu-aarch64

cat >mock.c <<'C'
#include "subjects.h"
#include <stdlib.h>
#ifdef __x86_64__
static const unsigned char return_seven[] = {0xb8, 7, 0, 0, 0, 0xc3};
#else
static const unsigned return_seven[] = {0xd28000e0, 0xd65f03c0};
#endif
APART long moved_roll(void) { long sum = 0; for (int i = 0; i < 9999; i++) sum += rand() % 9; return sum; }
int main(void) {
  char *stub = (char *)rand;
  printf("%ld\n", moved_roll());
  mprotect(HIDDEN_PAGE_OF(stub), 8192, OPEN);
  memcpy(stub, return_seven, sizeof return_seven);
  __builtin___clear_cache(stub, stub + sizeof return_seven);
  printf("%ld\n", moved_roll());
}
C
cat >resolved.c <<'C'
#include "subjects.h"
LEAF(kept_first)
LEAF(kept_second)
LEAF(moved_other)
volatile int is_new;
static void *resolve(void) { return is_new ? kept_first : kept_second; }
long chosen(long) __attribute__((ifunc("resolve")));
int main(void) { printf("%lx %ld\n", *(long *)chosen, chosen(27) + moved_other(9)); }
C
cat >sought.c <<'C'
#include "subjects.h"
LEAF(kept_sought)
int main(void) {
  long code = 0;
  FILE *memory = fopen("/proc/self/mem", "r");
  if (memory && !fseek(memory, (long)kept_sought, SEEK_SET))
    fread(&code, sizeof code, 1, memory);
  printf("%lx %ld\n", code, kept_sought(27));
}
C

for ARCH in x86_64 aarch64; do
  mkdir $ARCH && cd $ARCH
  build ../mock.c gcc -O2 -fno-pie -no-pie
  build ../resolved.c gcc -O2 -fPIC -pie -rdynamic
  [ $ARCH != "$(uname -m)" ] || build ../sought.c gcc -O2
  check_modes
  cd ..
done
