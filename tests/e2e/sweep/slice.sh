#!/bin/bash
# A slice of the sweep: copies of this system's tools work on a rewritten libc and loader.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

programs=(sort sed grep xz jq sqlite3 perl)
need "${programs[@]}"
mkdir stock counts
for program in "${programs[@]}"; do
  cp -L "$(command -v "$program")" stock/
  ldd "stock/$program" | grep -o '/[^ ]*' | xargs cp -Lut stock
done
cat "$REPOSITORY"/common/*/*.c >text

# shellcheck disable=SC2016 # Perl's variables.
work() {
  local start=("$1"/ld-*.so.* --library-path "$1")
  "${start[@]}" "$1/sort" -f text | "${start[@]}" "$1/sed" -E 's/(\w+)_(\w+)/\2 \1/g' |
    "${start[@]}" "$1/grep" -P '\b(\w)\w+ \1' | "${start[@]}" "$1/xz" -T2 | cksum
  "${start[@]}" "$1/jq" -Rn '[inputs | length] | group_by(.) | map(length)' text
  "${start[@]}" "$1/sqlite3" :memory: 'with recursive n(i) as (select 1 union all select i + 1 from n limit 5000)
    select i * 7919 % 101 k, sum(i), printf("%.3f", avg(i)) from n group by k'
  "${start[@]}" "$1/perl" -ne '$n{$_}++ for /\w+/g; END { eval { die "$_ $n{$_}\n" }, print $@ for sort keys %n }' text
}
work stock >expected

check() {
  rewrite stock "$@"
  expect_report "$1" 'all(.images[]; .status == "rewritten" and all(.skips[]?; .reason != "not-verified"))'
  # The system calls of libc and the loader stay, and weigh far more here than in a whole root.
  expect_report "$1" 'def share: map(.figures) | (map(.rewritten_bytes) | add) / (map(.code_bytes) | add);
    .images | share >= 0.98 and (map(select(.path | test("^(ld-|libc[.])") | not)) | share) >= 0.99'
  BFARM_PROFILE_DIR=$PWD/counts work "$1" >actual
  cmp expected actual
}
check trapped shuffle 0 'options: {trap_old_code: true}'
check instrumented instrument
