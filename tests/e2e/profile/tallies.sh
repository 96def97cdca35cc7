#!/bin/bash
# The usual target of an indirect call survives merging, other formats and a new release, and is
# never taken for an edge between blocks.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/profile/calls.bash
. "$HERE/calls.bash"

calls root/program 0
rewrite root counting instrument
BFARM_PROFILE_DIR=$PWD/usual run counting/program >/dev/null
BFARM_PROFILE_DIR=$PWD/other run counting/program other >/dev/null

# expect_guess PROFILE FUNCTION
expect_guess() {
  inline out "$1"
  expect_equal "$(guessed out/program)" "$2" "the guess from $1"
}

"$BFARM" profile merge -o long.profile usual:10
"$BFARM" profile merge -o mostly.profile usual other:9
"$BFARM" profile merge -o split.profile usual:6 other:4
expect_guess mostly.profile other
expect_guess split.profile ""

# 400 calls come through the pointer and 400 by a jump, and BOLT must find no more.
expect_equal "$(fdata usual | grep ' usual+0 ')" $'forward+6 usual+0 400\nwork+26 usual+0 400'
expect_equal "$(fdata mostly.profile | grep ' other+0 ')" $'unknown+0 other+0 250\nwork+26 other+0 3600'
for format in fdata pre-aggregated; do
  "$BFARM" profile convert --image root/program --to $format -o usual.$format usual
  expect_guess usual.$format usual
done

rewrite root plain instrument 0 'options: {promote_calls: false}'
BFARM_PROFILE_DIR=$PWD/untallied run plain/program >/dev/null
expect_equal "$("$BFARM" profile show usual)" "$("$BFARM" profile show untallied)"

calls root/program 4096
expect_guess long.profile usual
expect_report out '.images[0].profile.stale'

calls root/program 4096 -Wa,--defsym,CHANGED=1
expect_equal "$(fdata usual)" "$(fdata untallied)"
