#!/bin/bash
# A counts file and a stored profile of version 1 are still read, and their fingerprints still fit.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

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
