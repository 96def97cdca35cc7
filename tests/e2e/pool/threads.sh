#!/bin/bash
# An image large enough for the coordinator to link, check and cache on several threads.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

mkdir root
cp -L "$(tool g++ -print-file-name=libstdc++.so.6)" root/
[ "$(stat -c %s root/libstdc++.so.6)" -ge $((2 << 20)) ] || skip "libstdc++ is too small here"
submit 0 one 'mode: "instrument"' -j1
submit 0 four 'mode: "instrument"' -j4
submit 0 cached 'mode: "instrument", cache: "four.state/cache"'
expect_report cached 'all(.images[]; .cached and .status == "rewritten")'
diff -r one four || fail "threads change the output"
diff -r one cached || fail "threads change the cached output"
