#!/bin/bash
# llvm-bolt stops at DW_CFA_AARCH64_negate_ra_state. bfarm reorders and splits such functions, and
# exceptions authenticate their way through every arrangement.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/../aarch64/common.bash"

compile_cxx in/program -mbranch-protection=standard <"$TESTS/cases/a64-pac-ret-unwind.cc"
all_modes program
for seed in 2 3; do
  rewrite in "seed$seed" shuffle "$seed"
  expect_whole "seed$seed"
  same_behaviour in/program "seed$seed/program"
done
tool nm {shuffled,seed?}/program >symbols
grep -qE ' _Z(4leafi|6middleiPi)\.+cold$' symbols || fail 'no signed function was split'
