#!/bin/bash
# perf2bolt asserts "CFI pointing to unknown instruction" on an AArch64 library with constants inside
# a function. bfarm optimizes the library, that function included.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/../aarch64/common.bash"

compile in/libcase.so -DLIBRARY -shared -fPIC -s <"$TESTS/cases/a64-cfi-in-literal-pool.c"
# shellcheck disable=SC2016 # $ORIGIN is the loader's.
compile in/program -Lin -lcase -Wl,-rpath,'$ORIGIN' <"$TESTS/cases/a64-cfi-in-literal-pool.c"
all_modes program
expect_trace optimized/program '.in_copies > 0.8 * .instructions' libcase.so
