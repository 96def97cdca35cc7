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

# Fractions add up again, for every kind.
"$BFARM" profile merge -o halves.profile {counts,branches.data}:{0.25,.75} samples.data:{1.5,1.5}
expect_equal "$(shown '.images[0] | [.edges, .functions]' halves.profile)" "$(shown '.images[0] | [.edges, .functions]' one.profile)"
for kind in counts branches.data samples.data; do
  "$BFARM" profile convert --image root/program --to fdata -o whole.fdata $kind
  "$BFARM" profile convert --image root/program --to fdata -o small.fdata $kind:0.0625
  optimize root whole $kind
  optimize root half $kind:0.5
  expect_equal "$(report half '.images[0].profile.weight * 2 / 4 | round')" "$(report whole '.images[0].profile.weight / 4 | round')"
  # BOLT's formats have no fractions, but the shape must survive.
  expect_equal "$(wc -l <small.fdata)" "$(wc -l <whole.fdata)" "the lines of $kind"
  expect_report half ".images[0].figures.taken_branches_after * 2 / $(report whole '.images[0].figures.taken_branches_after') | . > 0.9 and . < 1.1"
done

# Storing loses nothing.
"$BFARM" profile merge -o stored.profile counts samples.data
optimize root direct counts samples.data
optimize root stored stored.profile
cmp direct/program stored/program

"$BFARM" profile show --json one.profile >shown.json
/usr/bin/python3 -m jsonschema -i shown.json "$REPOSITORY/schemas/profile-show.schema.json"

for weight in 0 -1 0,5 1e7 0.5.1; do
  expect_status 1 "$BFARM" profile merge -o one.profile counts:$weight
  expect_text stderr "a weight is a number from"
done
head -c -9 two.profile >short.profile
expect_status 1 "$BFARM" profile merge -o one.profile short.profile
expect_text stderr "short.profile: the stored profile is damaged"
cmp one.profile two.profile
expect_status 2 "$BFARM" profile merge counts
