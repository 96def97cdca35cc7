#!/bin/bash
# A profile of one release serves the next, though both are stripped.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/profile/traced.bash
. "$HERE/traced.bash"

subject root/program -s
count root old-counts
trace root/program
from_trace samples 10 old.data
from_trace branches 31 old-branches.data
"$BFARM" profile merge -o samples.profile old.data
"$BFARM" profile merge -o branches.profile old-branches.data
mv root/program kept

subject root/program -s -DSECOND
count root counts
optimize root best counts
before=$(taken root/program)
best=$(taken best/program)
for profiles in old-counts samples.profile branches.profile "old.data kept"; do
  # shellcheck disable=SC2086 # The last names two files.
  optimize root out $profiles
  expect_report out '.images[0].profile | .stale and .matched > 0.6'
  expect_gain "$before" "$best" "$(taken out/program)" 85
done

# perf.data alone has no fingerprints.
manifest root bare optimize 0 'profiles: ["old.data"]'
expect_status 2 "$BFARM" submit bare.json
expect_text stderr "bfarm profile merge"

# Another program of the same name has nothing to gain from it.
echo 'int puts(const char *); int main(void) { return puts("other") < 0; }' | compile other/program -s
manifest other wrong optimize 0 'profiles: ["old-counts"]'
expect_status 2 "$BFARM" submit wrong.json

# Nor has a namesake, while the recorded build is itself in the batch.
mkdir both both/new && cp kept both/program && cp root/program both/new
rewrite both one optimize 0 'profiles: ["old-counts"]'
expect_equal "$(report one '[.images[].status] | join(" ")')" "unchanged rewritten"
