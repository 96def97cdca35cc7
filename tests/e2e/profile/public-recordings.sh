#!/bin/bash
# Recordings from other machines and versions of perf give the counts that perf gives.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

need_shared perf
for expected in "$SHARED"/perf/*.expected; do
  expect_status 0 "$BFARM" profile show --json "${expected%.expected}.data"
  jq -r '"samples \(.samples)", "branch_entries \(.branches)",
    (.images[] | select(.samples > 0) | "dso \(.samples) \(.path)")' stdout | sort >actual
  grep -E '^(samples|branch_entries|dso) ' "$expected" | grep -vE 'kallsyms|unknown]$|\.ko$' | sort >wanted
  diff wanted actual || fail "the counts of $expected differ"
done

expect_status 0 "$BFARM" profile show --json "$SHARED/perf/lbr-pie.data"
expect_equal "$(jq '.images[0].build_id | length' stdout)" 16 "the length of a padded build-id"
expect_status 0 "$BFARM" profile show "$SHARED/perf/intel-pt.data"
expect_text stderr "Intel PT trace is not decoded"
