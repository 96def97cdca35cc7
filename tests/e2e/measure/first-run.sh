#!/bin/bash
# A figure speaks only for the outputs that the timed runs open.
# shellcheck source=tests/e2e/measure/common.bash
. "$(dirname "$0")/common.bash"

pace root/early root/late
measure 0 once 'measure: "[ -e made ] || { root/early equal && touch made; }"'
expect_verdicts once 'not raced'
expect_text stderr 'does other work after its first run, so it does not race early'

measure 0 out 'measure: "if mkdir prepared; then root/early equal; else root/late slower; fi"'
expect_image out late .held_back
expect_equal "$(listing out)" early

# What only the later runs read is what the figure depends on.
members='measure: "if mkdir ready; then root/late equal; else sh work; fi"'
echo 'root/late equal' >work
measure 0 kept "$members"
echo 'root/late faster' >work
measure 0 kept "$members"
expect_verdicts kept faster
