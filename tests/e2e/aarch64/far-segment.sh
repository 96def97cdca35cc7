#!/bin/bash
# A .bss of 200 MiB puts the copies beyond a branch's reach. Veneers bridge that, unless BTI forbids.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

cat >far.cc <<'END'
#include <cstdio>
#include <cstdlib>
char large[200 << 20];
__attribute__((noinline)) int pick(int x) {
  switch (x & 7) {
  case 0: return puts("zero");
  case 1: throw x;
  case 2: return large[x]++;
  case 3: return printf("%d\n", x) + 1;
  case 4: return x * x;
  case 5: return ++large[sizeof large - x];
  default: return 1;
  }
}
int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
int main() {
  int values[400];
  for (int i = 0; i < 400; i++)
    try { values[i] = pick(i); } catch (int thrown) { values[i] = -thrown; }
  qsort(values, 400, sizeof(int), compare);
  printf("%d %d\n", values[0], values[399]);
}
END
compile_cxx in/program -s <far.cc
all_modes program
(($(stat -c %s shuffled/program) < 1 << 20)) || fail 'the .bss was stored in the file'
expect_trace optimized/program '.in_copies > 0.7 * .instructions'

compile_cxx guarded/library.so -shared -fPIC -nostartfiles -mbranch-protection=bti <far.cc
rewrite guarded refused shuffle
expect_report refused '.images[0] | .status == "refused" and (.reason | test("128 MiB.*BTI"))'
