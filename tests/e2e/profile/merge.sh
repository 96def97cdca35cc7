#!/bin/bash
# Merging adds up profiles of any kinds, with weights, whatever their order.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/profile/traced.bash
. "$HERE/traced.bash"

subject root/program
count root counts
trace root/program
from_trace samples 10 samples.data
from_trace branches 211 branches.data
shown() { "$BFARM" profile show --json "${@:2}" | jq -c "$1"; }

"$BFARM" profile merge -o one.profile counts samples.data:3 branches.data
"$BFARM" profile merge -o two.profile -j1 branches.data samples.data:3 counts
cmp one.profile two.profile
"$BFARM" profile merge -o part.profile samples.data:3 counts
"$BFARM" profile merge -o part.profile part.profile branches.data
cmp one.profile part.profile
expect_equal "$(shown '[.images[] | .kind, .fingerprints]' one.profile)" '["mixed",true]'
expect_equal "$(shown '[.samples, .branches]' one.profile)" "$(shown '[.samples, .branches]' ./*.data)"
expect_equal "$(shown '.images[0].functions[0].name' samples.data)" '"digest"'
optimize root out one.profile

"$BFARM" profile merge -o tripled.profile counts:3
expect_equal "$(shown '.images[0].edges' tripled.profile)" "$(shown '.images[0].edges * 3' counts)"

# Storing loses nothing.
"$BFARM" profile merge -o stored.profile counts samples.data
optimize root direct counts samples.data
optimize root stored stored.profile
cmp direct/program stored/program

"$BFARM" profile show --json one.profile >shown.json
/usr/bin/python3 -m jsonschema -i shown.json "$REPOSITORY/schemas/profile-show.schema.json"

expect_status 1 "$BFARM" profile merge -o one.profile counts:0.5
expect_text stderr "whole number"
head -c -9 two.profile >short.profile
expect_status 1 "$BFARM" profile merge -o one.profile short.profile
expect_text stderr "short.profile: the stored profile is damaged"
cmp one.profile two.profile
expect_status 2 "$BFARM" profile merge counts
