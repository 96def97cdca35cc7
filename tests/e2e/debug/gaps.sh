#!/bin/bash
# Debug data that cannot be updated gives a warning, and no wrong lines.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/debug/debug.bash
. "$HERE/debug.bash"
need gdb-add-index
need_machine ptrace

mkdir in
g++ -O2 -g "$HERE/program.cc" -o whole
g++ -O2 -g -gsplit-dwarf "$HERE/program.cc" -o split
cp split in/
cp whole in/indexed
gdb-add-index in/indexed
objcopy --dump-section .debug_loclists=lists whole
head -c 40 lists >short
objcopy --update-section .debug_loclists=short whole in/damaged

rewrite in out shuffle
expect_report out 'all(.images[]; .status == "rewritten")'
expect_text out.log 'split DWARF'
expect_text out.log 'cannot be updated, so the copies have none'
expect_text out.log '.debug_loclists is cut short'
same_behaviour in/damaged out/damaged
"$COMPARE" addresses out/damaged | cut -d' ' -f1 | addr2line -e out/damaged >lines
! grep -q ':[1-9]' lines || fail "a copy has a line: $(sort -u lines)"

"$COMPARE" addresses out/split >pairs
cut -d' ' -f2 pairs | llvm-addr2line --no-inlines -e in/split | grep ':[1-9]' >expected
cut -d' ' -f1 pairs | llvm-addr2line --no-inlines -e out/split | grep ':[1-9]' | cmp - expected

# The old index of addresses would hide the copies from gdb.
session out/indexed -ex 'break leaf' -ex run -ex bt >found
expect_text found 'main (count=1) at'
readelf -SW in/indexed out/indexed >sections
expect_equal "$(grep -c gdb_index sections)" 1 "the number of indexes"
