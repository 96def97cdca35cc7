#!/bin/bash
# Under the PAuth ABI, the loader signs pointers in data, by R_AARCH64_AUTH_RELATIVE. Those equal
# the pointers that code signs, and calls through them pass authentication.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

# Debian's linkers and loader do not know that relocation. So a plain one is retyped for bfarm and
# typed back for the loader, and the program does the signing.
compile linked -march=armv8.3-a -Wl,--no-apply-dynamic-relocs <<'C'
#include <stdio.h>
typedef long step_type(long);
__attribute__((noipa)) static step_type *sign(step_type *address) {
  __asm__("paciza %0" : "+r"(address));
  return address;
}
__attribute__((noipa)) static long step(long x) { return x * 5 % 1013 + 1; }
step_type *volatile pointer = step;
__attribute__((noipa)) static step_type *formed(void) { return step; }
__attribute__((noipa)) static long call_signed(step_type *target, long x) {
  register long x0 __asm__("x0") = x;
  __asm__ volatile("blraaz %1" : "+r"(x0) : "r"(target) : "x1", "x2", "x3", "x4", "x30", "cc");
  return x0;
}
int main(void) {
  pointer = sign(pointer);
  long x = 1;
  for (int i = 0; i < 20000; i++)
    x = call_signed(pointer, x);
  printf("%d %ld\n", pointer == sign(formed()), x);
}
C
relative=0x403 signed=0x411
slot=$(tool nm linked | awk '$3 == "pointer" { print "0x" $1 }')

# retype FILE COPY FROM TO
retype() {
  cp "$1" "$2"
  python3 - "$2" "$slot" "$3" "$4" <<'PYTHON'
import pathlib, struct, sys
file = pathlib.Path(sys.argv[1])
old, new = (struct.pack("<QQ", int(sys.argv[2], 0), int(kind, 0)) for kind in sys.argv[3:])
assert old in file.read_bytes()
file.write_bytes(file.read_bytes().replace(old, new))
PYTHON
}

check() {
  rewrite in "$@"
  retype "$1/program" loadable $signed $relative
  BFARM_PROFILE_DIR=$PWD/counts same_behaviour ./linked ./loadable
}
mkdir in counts
retype linked in/program $relative $signed
expect_equal "$(run ./linked | cut -c1)" 1 "the original's comparison"
check shuffled shuffle
check instrumented instrument
check optimized optimize 0 'profiles: ["counts"], options: {eager: true}'
