#!/bin/bash
# Outputs keep what the symbolizers of Abseil and glog take for granted about segments.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

need ld.gold
mkdir in
echo 'char zeros[SIZE], text[] = TEXT; int main(int count) { return zeros[count]; }' >program.c
gcc -O2 -w -fpie -pie program.c -DSIZE='4 << 20' -DTEXT='""' -o in/zeros
gcc -O2 -w -fpie -pie program.c -DSIZE=8 -DTEXT='""' -Wl,-z,noseparate-code,-z,max-page-size=0x200000 -o in/pages
gcc -O2 -w -fpie -pie program.c -DSIZE='100 << 20' -DTEXT='""' -o in/huge
gcc -O2 -w -fpie -pie program.c -DSIZE='100 << 20' -DTEXT='"/proc/self/task/%d/maps"' -o in/abseil
echo 'int total = 3; int sum(int n) { while (n--) total += n * total; return total; }' |
  gcc -O2 -shared -fPIC -fuse-ld=gold -x c - -o in/libtiny.so
echo 'int sum(int); int main(void) { return sum(3) != 18; }' | gcc -x c - -Lin -ltiny -o user
{
  echo '__attribute__((section(".note.mine"), used)) static const int note[] = {4, 0, 1, 0x434241};'
  seq -f 'int export_%g(int x) { return x + 1; }' 200
} | gcc -O2 -shared -fPIC -fuse-ld=gold -x c - -o in/libsplit.so
rewrite in out shuffle

# Abseil takes one distance between address and offset for all code.
for name in zeros pages; do
  "out/$name"
  distances=$(readelf -lW "out/$name" | grep 'LOAD.* R E ' |
    while read -r _ offset address _; do echo $((address - offset)); done)
  expect_equal "$(wc -l <<<"$distances") $(sort -u <<<"$distances" | wc -l)" '2 1' "segments and distances of $name"
done
out/huge
(($(stat -c %s out/huge) < 1 << 20)) || fail 'the gap has no limit'
expect_report out '[.images[] | select(.status == "refused") | .reason | test("Abseil")] == [true]'

# Older versions have room for two executable segments.
readelf -lSW out/libsplit.so >headers
grep -q before.headers headers || fail 'the library was not split'
expect_equal "$(grep -c 'LOAD.* R E ' headers)" 2 'the executable segments'
LD_PRELOAD=out/libsplit.so out/zeros

# glog takes a mapping of the first page for the base of the code that follows.
maps_header() { readelf -lW "$1" | grep -E 'LOAD +0x000[0-9a-f]{3} .* RW '; }
LD_LIBRARY_PATH=out ./user
! maps_header out/libtiny.so || fail 'the data maps the ELF header'
strip out/libtiny.so
LD_LIBRARY_PATH=out ./user
