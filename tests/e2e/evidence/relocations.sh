#!/bin/bash
# A relocation of a type that bfarm does not know may name code, or write into it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
ARCH=aarch64
need aarch64-linux-gnu-gcc

cat >library.c <<'C'
#include "subjects.h"
LEAF(moved_bystander)
APART long kept_named(long x) {
  __asm__ volatile("add %0, %0, 1\nplace: add %0, %0, 2" : "+r"(x));
  return x;
}
__asm__(".data\n.balign 8\nslot: .quad place\n.text");
C
build library.c gcc -O2 -shared -fPIC -nostdlib
mv in/* original
mv names/* symbols

# Makes the one relocation signed, as an entry of RELA, or of the RELR table for signed pointers.
cat >sign.py <<'P'
import re, struct, subprocess, sys
image = bytearray(open("original", "rb").read())
sections = subprocess.check_output(["readelf", "-SW", "original"], text=True)
def place(name):
    return [int(field, 16) for field in re.search(re.escape(name) + r" +\w+ +(\w+) (\w+) (\w+)", sections).groups()]
_, table, _ = place(".rela.dyn")
slot, _, value = struct.unpack_from("<QQQ", image, table)
data_address, data, _ = place(".data")
_, dynamic, size = place(".dynamic")
if sys.argv[1] == "rela":
    struct.pack_into("<Q", image, table + 8, 0x411)
else:
    struct.pack_into("<II", image, data + slot - data_address, value, 0x80001234)
    for at in range(dynamic, dynamic + size, 16):
        tag, = struct.unpack_from("<Q", image, at)
        if tag == 7:
            struct.pack_into("<Q", image, at, 0x70000012)
        elif tag == 8:
            struct.pack_into("<QQ", image, at, 0x70000011, 8)
open("in/" + sys.argv[1], "wb").write(image)
P
for form in rela relr; do
  python3 sign.py $form
  cp symbols names/$form
done
rewrite in out shuffle
expect_fates out
expect_report out '[.images[].skips[].reason] == ["instruction-named", "instruction-named"]'
