#!/bin/bash
# One batch serves both architectures, and its AArch64 outputs suit 64 KiB pages.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

cat >sum.c <<'END'
#include <stdio.h>
int main(int count, char **arguments) {
  for (int i = count; i < 30; i++)
    printf(i % 3 ? "%d\n" : "%x\n", i * i);
}
END
compile in/arm -s <sum.c
compile in/arm-static -static -s <sum.c
ARCH=x86_64 compile in/intel -s <sum.c
mkdir counts
for mode in instrument optimize; do
  rewrite in "$mode" "$mode" 0 "$([ "$mode" = instrument ] || echo 'profiles: ["counts"]')"
  expect_report "$mode" '.summary.rewritten == 3'
  BFARM_PROFILE_DIR=$PWD/counts ARCH=x86_64 same_behaviour in/intel "$mode/intel"
  for program in arm arm-static; do
    BFARM_PROFILE_DIR=$PWD/counts same_behaviour "in/$program" "$mode/$program"
    QEMU_PAGESIZE=65536 same_behaviour "in/$program" "$mode/$program"
    # No two segments share a page, and each can be mapped from its file offset.
    end=0
    while read -r _ offset address _ _ size _; do
      ((address >> 16 >= end && (address - offset) % 65536 == 0)) || fail "$program has a segment at $address"
      end=$(((address + size + 65535) >> 16))
    done < <(tool readelf -lW "$mode/$program" | grep LOAD)
  done
done
