#!/bin/bash
# Large DWARF comes out the same from any number of threads, through files or over the wire.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/pool/common.bash
. "$TESTS/e2e/pool/common.bash"
# shellcheck source=tests/e2e/debug/debug.bash
. "$TESTS/e2e/debug/debug.bash"

use_faulty_bfarm
compile_large_dwarf in/plain ''
compile_large_dwarf in/old '' -gdwarf-4
# All units name the first line table, of which the output must get one new version.
compile_large_dwarf in/shared-lines 's/\.long\t\.Ldebug_line0/.long 0/'
head -c 1M /dev/zero >filler # So that they still count as large.
tool objcopy --compress-debug-sections=zlib-gnu --add-section .filler=filler in/old in/gnu
tool objcopy --compress-debug-sections=zstd --add-section .filler=filler in/plain in/zstd
tool objcopy --only-keep-debug in/plain separate.debug
tool objcopy -S --add-gnu-debuglink=separate.debug in/plain in/separate
mv separate.debug in/
# Bad abbreviation codes in the last unit.
tool objcopy --dump-section .debug_info=entries in/plain unused
head -c 64 /dev/zero | tr '\0' '\177' | dd of=entries bs=1 seek=$(($(stat -c %s entries) - 4000)) conv=notrunc status=none
tool objcopy --update-section .debug_info=entries in/plain in/damaged

members='images: ["plain", "old", "shared-lines", "gnu", "zstd", "separate", "damaged"]'
JOBS=1 rewrite in whole shuffle 3 "$members"
expect_report whole '[.images[] | select(.warnings) | .path] == ["damaged"]'
expect_text whole.log 'cannot be updated, so the copies have none: in the unit at'
same_behaviour in/plain whole/plain
expect_same_lines whole/plain in/plain whole/plain
expect_same_locations whole/plain in/plain whole/plain

same_as_whole() {
  same_outputs whole "$1"
  diff -r whole.debug "$1.debug" || fail "the debug file in $1.debug differs"
}
JOBS=4 rewrite in several shuffle 3 "$members"
same_as_whole several

mkdir marks
touch marks/8
manifest in launched shuffle 3 "$members"
KILL_MARKS=$PWD/marks "$BFARM" submit launched.json -j 5 --launcher 'env -C /' 2>launched.log
expect_equal "$(ls marks)" "" "the kinds of task in which no worker died"
same_as_whole launched

# A launcher's nodes need only be able to read the state folder.
manifest in sent shuffle 3 "$members"
"$BFARM" submit sent.json -j 2 --launcher "env READ_ONLY='$PWD/tried'" 2>sent.log
[ -e tried ] || fail "no worker tried to make a file"
same_as_whole sent
