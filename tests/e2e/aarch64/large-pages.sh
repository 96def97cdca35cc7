#!/bin/bash
# Outputs load and count on a system with pages of 16 or 64 KiB.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"
# shellcheck source=tests/e2e/runtime/counting.bash
. "$TESTS/e2e/runtime/counting.bash"

compile in/libwork.so -shared -fPIC <<<"$WORK"
# shellcheck disable=SC2016 # The loader expands $ORIGIN.
compile in/program -Lin -lwork -Wl,-rpath,'$ORIGIN' <<END
#include <stdio.h>
#include <unistd.h>
void work(void);
int main(void) { work(), work(), work(); printf("%ld\n", sysconf(_SC_PAGESIZE)); }
END
rewrite in instrumented instrument
for size in 16384 65536; do
  expect_equal "$(QEMU_PAGESIZE=$size count_into "counts-$size" run instrumented/program)" $size 'the page size'
  expect_work "counts-$size" libwork.so 3
  (($(edges "counts-$size" program) > 0)) || fail 'the program counted nothing'
done
rewrite in optimized optimize 1 'profiles: ["counts-65536"]'
expect_whole optimized
QEMU_PAGESIZE=65536 same_behaviour in/program optimized/program
