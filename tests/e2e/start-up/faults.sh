#!/bin/bash
# The verifier finds what is wrong with new dynamic tables.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/start-up/common.bash
. "$HERE/common.bash"

library in/libwork.so -DPAIRS=2000
manifest in out optimize 0 'options: {assume_new_glibc: true}, cache_megabytes: 0'

# failed FAULT MESSAGE
failed() {
  rm -rf out out.state
  FAULT=$1 SITE=0 "$BUILD/tests/mislinking-bfarm" submit out.json -j1 >log 2>&1 || true
  grep -q planted log || fail "no place for the fault $1"
  expect_report out ".images[0] | .status == \"failed\" and (.reason | test(\"$2\"))"
  [ ! -e out/libwork.so ] || fail "an output with the fault $1 was published"
}
failed .relr.dyn 'relocation'
failed .rela.dyn 'relocation of .* may end differently'
failed .rela.plt 'rela.plt changed'
failed .gnu.hash 'gnu.hash changed'
failed .gnu.version_r 'does not ask for the same versions'
failed stored-addend 'relocation of .* may end differently'
failed relocation-order 'relocation of .* may end differently'
failed function-order 'relocation of .* may end differently'
failed relative-count 'its tags do not fit'
failed packed-size 'tags of the packed relocations'
failed filter-word 'look-ups in .gnu.hash may end differently'
failed weak-need 'does not ask for the same versions'
failed string 'a string in .dynstr changed'
failed short-segment 'not loaded|tags of the packed'
