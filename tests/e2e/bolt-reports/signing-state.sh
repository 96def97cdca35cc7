#!/bin/bash
# llvm-bolt stops at DW_CFA_AARCH64_negate_ra_state. bfarm reorders and splits such functions, and
# exceptions authenticate their way through every arrangement.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/../aarch64/common.bash"

compile_cxx in/program -mbranch-protection=standard <"$TESTS/cases/a64-pac-ret-unwind.cc"
all_modes program
for seed in 2 3 4; do
  rewrite in "seed$seed" shuffle "$seed"
  expect_whole "seed$seed"
  same_behaviour in/program "seed$seed/program"
done
tool nm optimized/program seed?/program >symbols
expect_text symbols _Z4leafi.cold
expect_text symbols _Z6middleiPi.cold
