#!/bin/bash
# Counts files and stored profiles of each version are still read, and their fingerprints still fit.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/profile/calls.bash
. "$HERE/calls.bash"

mkdir root
tool gcc -s -Wa,--defsym,SHIFT=4096 -o root/fixed "$HERE/fixed.s"
for kept in counts stored; do
  base64 -d "$HERE/version-1.$kept.gz.base64" | gzip -d >$kept
  "$BFARM" profile show --json $kept >shown.json
  expect_equal "$(jq -c '.images[] | [.path, .build_id, .kind]' shown.json)" '["/fixed","0123456789abcdef","exact"]'
  rewrite root out optimize 0 "profiles: [\"$kept\"]"
  expect_report out '.images[0] | .profile.stale and .profile.matched == 1 and .figures.taken_branches_before == 1874'
  run out/fixed

  printf '\77' | dd of=$kept bs=1 seek=8 conv=notrunc status=none
  expect_status 1 "$BFARM" profile show $kept
  expect_text stderr "version 63 is not known"
done

# These are of calls.s, unshifted, and hold a tally.
rm root/fixed
calls root/program 4096
for kept in counts stored; do
  base64 -d "$HERE/version-2.$kept.gz.base64" | gzip -d >$kept
  "$BFARM" profile show --json $kept >shown.json
  expect_equal "$(jq -c '.images[] | [.path, .build_id, .edges]' shown.json)" '["/program","0123456789abcdef",2928]'
  inline out $kept 'eager: true'
  expect_equal "$(guessed out/program)" usual "the guess from $kept"
done
