#!/bin/bash
# Outputs and reports depend on neither workers, memory, folders, parts nor the cache.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

for salt in 1 2 3 4 5; do sample "root/bin/program$salt" $salt; done
cp "$(tool gcc -print-file-name=libgcc_s.so.1)" root/
submit 0 one '' -j1
same_behaviour root/bin/program3 one/bin/program3

expect_as_one() {
  diff -r one "$1" || fail "$1 has other bytes"
  expect_equal "$(steady_report "$1")" "$(steady_report one)" "the report of $1"
}
submit 0 two '' -j2 --memory 1
expect_as_one two
submit 0 sixteen '' -j16
expect_as_one sixteen
submit 0 launched '' -j2 --launcher 'touch launcher-ran && env'
[ -e launcher-ran ]
expect_as_one launched
submit 0 cached 'cache: "one.state/cache"'
expect_report cached 'all(.images[]; .cached)'
expect_as_one cached

manifest root parts shuffle
"$BFARM" submit parts.json --part 1/3 >/dev/null &
"$BFARM" submit parts.json --part 2/3 >/dev/null
wait $!
expect_status 1 "$BFARM" merge-reports parts.json --parts 3
expect_text stderr 'part-3-of-3'
expect_status 0 "$BFARM" submit parts.json --part 3/3
expect_status 0 "$BFARM" merge-reports parts.json --parts 3
expect_as_one parts
expect_equal "$(jq -s 'map(.images | length) | max < 6' parts.report.part-*)" true "whether the work was divided"
expect_valid report parts.report*.json

submit 0 reseeded 'seed: 1'
! cmp -s one/libgcc_s.so.1 reseeded/libgcc_s.so.1 || fail "the seed changes nothing"
