#!/bin/bash
# Code that a program reads, patches or locates is left alone, and its neighbours are not.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
ARCH=x86_64
need clang-14 x86_64-linux-gnu-gcc

for habit in reads writes bounds sites detours waits tables records objects offsets ordinary; do
  build_variants "$HERE/$habit.c"
done
check_modes
for mode in shuffle instrument; do
  expect_report $mode '[.images[] | select(.path | test("ordinary")) | .skips[]] == []'
done
