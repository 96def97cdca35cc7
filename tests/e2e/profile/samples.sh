#!/bin/bash
# Plain samples are enough to find the usual paths, on the original or on an output.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/profile/traced.bash
. "$HERE/traced.bash"

subject root/program -no-pie -s
count root counts
trace root/program
before=$(from_trace taken)
from_trace samples 10 first.data
from_trace samples 1000 thin.data

optimize root best counts
optimize root out first.data
expect_report out '.images[0].profile | .kind == "samples" and .matched == 1'
! grep thin out.log || fail "a good profile is called thin"
best=$(taken best/program)
expect_gain "$before" "$best" "$(taken out/program)" 90

from_trace samples 10 second.data
optimize root again second.data
expect_report again '.images[0].profile | .translated and (.stale | not)'
expect_gain "$before" "$best" "$(taken again/program)" 90

# The original is gone, and its successor is to be optimized from what ran in production.
rm root/program
subject root/program -no-pie -s -DSECOND
optimize root next second.data
expect_report next '.images[0].profile | .translated and .stale'
expect_gain "$(taken root/program)" "$best" "$(taken next/program)" 70

rewrite out twice optimize 0 'profiles: ["second.data"]'
expect_report twice '.images[0] | .status == "refused" and (.reason | contains("submit the original"))'

subject root/program -no-pie -s
rewrite root sparse optimize 0 'profiles: ["thin.data"]'
grep -qE 'thin profile.* record [0-9]+ times as many' sparse.log || fail "no advice in $(cat sparse.log)"
