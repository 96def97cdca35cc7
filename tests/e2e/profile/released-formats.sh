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
