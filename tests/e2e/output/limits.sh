#!/bin/bash
# A sound file that is beyond a limit is refused with the reason, and one at the limit is rewritten.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/readers/readers.bash
. "$TESTS/e2e/readers/readers.bash"
need aarch64-linux-gnu-gcc qemu-aarch64

headers_of() { readelf -hW "$1" | sed -n 's/.*Number of program headers: *//p'; }

# with_segments NAME COUNT: adds that many.
with_segments() {
  local i flags=()
  for ((i = 1; i <= $2; i++)); do
    printf '.section .s%d,"a"\n.byte 1\n' $i
    flags+=("-Wl,--section-start=.s$i=$(printf %x $((0x600000 + i * 0x2000)))")
  done >segments.s
  compile "$1" -no-pie segments.s -Wl,-z,noexecstack "${flags[@]}" <<<'int main(void) { return __builtin_puts("up") < 0; }'
}

ARCH=x86_64
with_segments plain 0
with_segments in/full-x86_64 $((70 - $(headers_of plain)))
with_segments refused/crowded $((72 - $(headers_of plain)))
with_segments refused/teeming 1100
for ARCH in aarch64 x86_64; do
  model=-mcmodel=medium
  [ $ARCH = x86_64 ] || model=-mcmodel=small
  compile refused/zeros-$ARCH $model <<<'char grid[3L << 30]; int main(int count) { return grid[count]; }'
done
# Only with the copies and their tables does this one pass 2 GiB.
compile refused/zeros-nearly -mcmodel=medium -Wl,-z,noseparate-code \
  <<<'char grid[(2L << 30) - 0x2200]; int main(int count) { return grid[count]; }'

rewrite_in_all_modes in
expect_equal "$(headers_of instrument/full-x86_64)" 73 "the number of program headers"
for mode in "${MODES[@]}"; do
  BFARM_PROFILE_DIR=$PWD/counts same_behaviour in/full-x86_64 "$mode/full-x86_64"
done
for mode in shuffle instrument; do
  rewrite refused refused-$mode $mode
  expect_report refused-$mode 'all(.images[]; .status == "refused" and
    if .path | test("zeros") then .reason | test("2 GiB|do not reach") else .reason | test("program headers") end)'
done
