#!/bin/bash
# Counts files and stored profiles of the released version are still read, and their fingerprints still fit.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/profile/calls.bash
. "$HERE/calls.bash"

# These are of calls.s, unshifted, and hold a tally.
mkdir root
calls root/program 4096
for kept in counts stored; do
  base64 -d "$HERE/version-2.$kept.gz.base64" | gzip -d >$kept
  "$BFARM" profile show --json $kept >shown.json
  expect_equal "$(jq -c '.images[] | [.path, .build_id, .edges]' shown.json)" '["/program","0123456789abcdef",2928]'
  inline out $kept 'eager: true'
  expect_equal "$(guessed out/program)" usual "the guess from $kept"
  expect_report out '.images[0].profile | .stale and .matched == 1'

  for version in 1 4; do
    printf %b "\\0$version" | dd of=$kept bs=1 seek=8 conv=notrunc status=none
    expect_status 1 "$BFARM" profile show $kept
    expect_text stderr "version $version is not known"
  done
done

# These hold samples and branch records with weights. Made again, they have the same content.
printf 'S abcd:1010 7\nS abcd:1020 2\nB abcd:1030 abcd:1050 5 0\nF abcd:1050 abcd:1060 4\nS 1234:2000 1\n' >text
base64 -d "$HERE/version-2.sampled.gz.base64" | gzip -d >sampled
expect_status 0 "$BFARM" profile merge -o kept sampled
expect_status 0 "$BFARM" profile merge -o made text:3
cmp kept made
mkdir old new
base64 -d "$HERE/version-3.folded.gz.base64" | gzip -d >old/folded.profile
expect_status 0 "$BFARM" profile merge --time 1600000000 -o new/a text:0.3
expect_status 0 "$BFARM" profile merge --time 1600100000 -o new/b text
for folder in old new; do expect_status 0 "$BFARM" profile merge -o $folder.profile $folder; done
cmp old.profile new.profile
