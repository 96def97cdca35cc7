#!/bin/bash
# Lines, inlined calls and variables agree with the original's, for each producer and form of DWARF.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/debug/debug.bash
. "$HERE/debug.bash"
need clang++ llvm-addr2line llvm-dwarfdump dwz aarch64-linux-gnu-g++ ld.lld

mkdir in
source=$HERE/program.cc
g++ -O2 -gdwarf-5 "$source" -o in/gcc5
g++ -O2 -gdwarf-4 -fdebug-types-section -g3 -fno-reorder-functions -fno-reorder-blocks-and-partition "$source" -o in/gcc4
g++ -O2 -g -flto "$source" -o in/lto
g++ -O0 -gdwarf-3 "$source" -o in/gcc3
g++ -O2 -g -gdwarf64 -no-pie "$source" -o in/gcc64
clang++ -O2 -gdwarf-5 "$source" -o in/clang5
clang++ -O2 -gdwarf-4 -ffunction-sections -fuse-ld=lld -Wl,--gc-sections "$source" -o in/clang4
dwz in/gcc5 -o in/dwz
objcopy --compress-debug-sections=zlib in/gcc5 in/zlib
objcopy --compress-debug-sections=zlib-gnu in/gcc5 in/zlib-gnu
aarch64-linux-gnu-g++ -O2 -g "$source" -o in/aarch64

rewrite in out shuffle
expect_report out '[.images[] | select(.status != "rewritten" or (.warnings | length) > 0)] == []'
for name in gcc5 gcc4 gcc3 lto clang5 clang4 dwz zlib; do
  expect_sound_dwarf "out/$name" "in/$name" "out/$name"
done
expect_same_lines out/zlib-gnu in/gcc5 out/zlib-gnu
ARCH=aarch64 expect_sound_dwarf out/aarch64 in/aarch64 out/aarch64
expect_same_lines out/clang5 in/clang5 out/clang5 llvm-addr2line
# GNU addr2line 2.40 cannot read the original here.
expect_same_lines out/gcc64 in/gcc64 out/gcc64 llvm-addr2line
expect_same_locations out/gcc64 in/gcc64 out/gcc64
readelf -SW out/zlib >sections
grep -q '\.debug_line .* C ' sections || fail "the new line table is not compressed"
