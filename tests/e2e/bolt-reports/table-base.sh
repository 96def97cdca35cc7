#!/bin/bash
# perf2bolt asserts on an AArch64 jump table whose base is no adrp and add, given a system-wide
# profile of 12,000 processes without branch records. bfarm clones the tables.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/../aarch64/common.bash"

compile in/program -s -Wl,--build-id=none <"$TESTS/cases/a64-jump-table-bases.c"
trace in/program
# The loader takes nearly all the time, so it takes many samples to meet each function of the program.
"$TESTS/aarch64/simulate-perf" trace "$PWD/in" --samples 200000 >perf.data
rewrite in out optimize 0 'profiles: ["perf.data"]'
expect_whole out
same_behaviour in/program out/program
expect_trace out/program '.dispatches == 6 and .through_clones == 6'
