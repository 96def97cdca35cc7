#!/bin/bash
# Branch stacks made from a real run give the edges that instrumentation counts.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/profile/traced.bash
. "$HERE/traced.bash"

subject root/program
count root counts
trace root/program
before=$(from_trace taken)
# Stacks that overlap by one branch hold every straight run once.
from_trace branches 31 whole.data
from_trace branches 211 sparse.data

inner_edges() {
  "$BFARM" profile convert --to fdata --image root/program -o edges.fdata "$1"
  awk '$2 == $5 && $2 ~ /digest|choose|work/ { print $2 ":" $3 ":" $6, $8 }' edges.fdata | sort
}
inner_edges counts >exact
inner_edges whole.data >recorded
(($(wc -l <exact) > 15)) || fail "too few edges were counted"
join -a1 -a2 -e0 -o auto exact recorded |
  awk '$3 > 1.1 * $2 + 3 || $3 < 0.9 * $2 - 3 { print; wrong = 1 } END { exit wrong }' || fail "edges differ"

optimize root best counts
optimize root out sparse.data
expect_report out '.images[0].profile | .kind == "branches" and .branches > 0'
best=$(taken best/program)
expect_gain "$before" "$best" "$(taken out/program)" 95

# Records of the output, whose branches are inverted and moved, lead to the same layout again.
from_trace branches 31 again.data
optimize root again again.data
expect_report again '.images[0].profile.translated'
expect_gain "$before" "$best" "$(taken again/program)" 95
