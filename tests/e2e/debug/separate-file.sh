#!/bin/bash
# A separate debug file, found by build-id or by link, gives one under the new build-id.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/debug/debug.bash
. "$HERE/debug.bash"
need gdb llvm-dwarfdump
need_machine ptrace

g++ -O2 -g -fno-reorder-blocks-and-partition "$HERE/program.cc" -o whole
g++ -O2 -g -fno-reorder-blocks-and-partition "$HERE/program.cc" -Wl,--build-id=none -o nameless
g++ -O1 -g "$HERE/program.cc" -o stale
mkdir -p root/bin/.debug
old=$(debug_file_of root/usr/lib/debug whole)
mkdir -p "${old%/*}"
objcopy --only-keep-debug --compress-debug-sections=zstd whole "$old"
objcopy --only-keep-debug nameless root/bin/.debug/linked.debug
objcopy -S --add-gnu-debuglink="$old" whole root/bin/by-id
objcopy -S --add-gnu-debuglink=root/bin/.debug/linked.debug nameless root/bin/by-link
objcopy -S --add-gnu-debuglink=root/bin/.debug/linked.debug stale root/bin/stale

rewrite root out shuffle 0 'images: ["bin/by-id", "bin/by-link", "bin/stale"]'
by_id=$(debug_file_of out.debug out/bin/by-id)
by_link=$(debug_file_of out.debug out/bin/by-link)
expect_same_lines out/bin/by-id whole "$by_id"
expect_sound_dwarf out/bin/by-link nameless "$by_link"
readelf -tW "$by_id" 2>/dev/null >sections
expect_text sections ZSTD

# gdb finds the new file by build-id, and by the new link, whose checksum it tests.
commands=(-ex 'break leaf' -ex 'ignore 1 3' -ex run -ex bt)
session whole "${commands[@]}" >expected
expect_text expected 'descend (depth=3'
session out/bin/by-id -iex "set debug-file-directory $PWD/out.debug" "${commands[@]}" >found
cmp expected found
cp "$by_link" out/bin/
session out/bin/by-link "${commands[@]}" >found
cmp expected found

# Another build's debug file is not used, and no link leads to it any more.
expect_text out.log 'linked.debug is not used: it belongs to another build'
expect_equal "$(find out.debug -type f | wc -l)" 2 "the number of debug files"
readelf -SW out/bin/stale >sections
! grep -q debuglink sections || fail "the stale link is kept"

# A table of exports would hide the debug file's symbols from valgrind, so it is added only without one.
compile library.so -g -shared -fPIC <<<'int triple(int x) { return x > 9 ? 3 * x : x / 7; }'
mkdir exports
objcopy --only-keep-debug library.so exports/library.debug
strip library.so -o exports/alone.so
objcopy --add-gnu-debuglink=exports/library.debug exports/alone.so exports/described.so
rewrite exports kept shuffle 0 'images: ["*.so"]'
expect_equal "$(readelf -SW kept/alone.so | grep -c symtab) $(readelf -SW kept/described.so | grep -c symtab || true)" "1 0"

# A call from another image stops at the old entry, with its arguments, and then as in the input.
compile caller -Lexports -l:described.so <<<'int triple(int); int main(void) { return triple(11) != 33; }'
commands=(-iex "set debug-file-directory $PWD/kept.debug" -ex 'set breakpoint pending on' -ex 'break triple'
  -ex run -ex continue)
session caller -ex 'set environment LD_LIBRARY_PATH exports' "${commands[@]}" >expected
session caller -ex 'set environment LD_LIBRARY_PATH kept' "${commands[@]}" -ex continue >found
expect_equal "$(grep -c 'triple (x=11)' expected) $(grep -c 'triple (x=11)' found)" "1 2" "the numbers of stops"
tail -n 1 found | cmp expected -
