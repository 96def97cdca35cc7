#!/bin/bash
# Where a function with a split stack calls code without one, gold and lld remove its test of the
# stack's limit. __morestack still resumes it one byte after its return address.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
ARCH=x86_64
need x86_64-linux-gnu-gcc ld.gold

cat >split.c <<'C'
#include <stdio.h>
__attribute__((noipa)) int kept_deep(int n) {
  volatile char room[100] = {n};
  if (n % 5000 == 0)
    printf("%d\n", n);
  return n ? kept_deep(n - 1) + room[0] : 0;
}
int main(void) { printf("%d\n", kept_deep(10000)); }
C
for model in small large; do
  build split.c gcc -O2 -fsplit-stack -fuse-ld=gold -mcmodel=$model
done
check_modes
