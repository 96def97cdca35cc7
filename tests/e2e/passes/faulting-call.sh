#!/bin/bash
# A call through a bad pointer faults in the code that notes its target, while the stack is lowered.
# An exception from the signal's handler must still find the frame as it was.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

for frame in -fomit-frame-pointer -fno-omit-frame-pointer; do
  compile_cxx in/program$frame -O2 $frame <<'C'
#include <csignal>
#include <cstdio>
struct table { int (*function)(int); };
__attribute__((noipa)) int attempt(table *table, int x) {
  try {
    return table->function(x) + 1;
  } catch (int thrown) {
    return thrown + x;
  }
}
int main() {
  signal(SIGSEGV, [](int) { throw 7; });
  printf("%d\n", attempt(nullptr, 3));
}
C
done
rewrite in out instrument
for program in in/*; do
  expect_equal "$(BFARM_PROFILE_DIR=$PWD/counts "out/${program#in/}")" 10
done
