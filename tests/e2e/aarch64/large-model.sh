#!/bin/bash
# The large code model builds addresses with movz and movk. Old code that they name stays usable.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

need clang-19
mkdir in
clang-19 --target=aarch64-linux-gnu -O0 -mcmodel=large -fno-pie -no-pie -s -o in/program -x c - <<'C'
#include <stdio.h>
static int interpret(int x) {
  static const int distances[] = {0, &&triple - &&stop, &&halve - &&stop};
  goto *(&&stop + distances[x % 3]);
triple:
  x = x * 3 + 2;
  goto *(&&stop + distances[x % 3]);
halve:
  x /= 2;
stop:
  return x;
}
int main(void) {
  for (int i = 0; i < 9; i++)
    printf("%d\n", interpret(i));
}
C
OPTIONS='options: {trap_old_code: true}' all_modes program

# Code that is read or patched through such an address is left alone.
for name in copies-own-bytes hot-patch; do
  {
    echo '// arch: aarch64'
    echo '// compiler: clang-19'
    echo '// flags: --target=aarch64-linux-gnu -mcmodel=large -fno-pie -no-pie -Dnoipa=noinline'
    grep -v '^//' "$TESTS/cases/$name.c"
  } >"$name.c"
  "$TESTS/check-cases" "$BFARM" "$name.c"
done
