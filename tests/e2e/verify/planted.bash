# shellcheck shell=bash
# Plants faults of each kind in outputs for $ARCH, and sees the verifier catch every one.
need "$ARCH-linux-gnu-g++"
compile_cxx in/program -fPIE -pie <"$HERE/subject.cc"
run in/program >expected

# plant MODE FAULT SITE: fails if there is no such site.
plant() {
  rm -rf out out.state
  [ -e "$1.json" ] || manifest in "$1" "$1" 1 'output: "out", options: {atomic_counters: true}'
  FAULT=$2 SITE=$3 "$BUILD/tests/mislinking-bfarm" submit "$1.json" -j1 >log 2>&1 || true
  grep -q planted log
}

# dropped MODE FAULT MESSAGE: at each of the first few sites, one function is dropped for it.
dropped() {
  for site in 0 2; do
    plant "$1" "$2" $site || { ((site > 0)) && break; } || fail "no place for the fault $2"
    jq -e --arg message "$3" '.images[0] | .status == "rewritten" and any(.warnings[]; test($message)) and
      ([.skips[] | select(.reason == "not-verified")] | length) == 1' out.report.json >/dev/null ||
      fail "$2 at site $site: $(jq -c '.images[0] | [.status, .reason, .warnings]' out.report.json)"
    ((site > 0)) || run out/program | cmp - expected
  done
}

# failed FAULT MESSAGE: the image is not published.
failed() {
  plant shuffle "$1" 0 || fail "no place for the fault $1"
  expect_report out ".images[0] | .status == \"failed\" and (.reason | test(\"$2\"))"
  [ ! -e out/program ] || fail "an output with the fault $1 was published"
}

for mode in shuffle instrument; do
  plant $mode none 0 || true
  expect_report out '.images[0] | .status == "rewritten" and .functions.skipped == 0'
done

dropped shuffle instruction 'instruction is not that'
dropped shuffle operand 'operand is at|control goes|only some pointers'
dropped shuffle callee 'control goes'
dropped shuffle condition 'control goes'
dropped shuffle missing-branch 'does not do what'
dropped shuffle missing-jump 'control goes'
dropped shuffle circle 'circle'
dropped shuffle table-address 'does not read the cloned table'
dropped shuffle table-entry 'control goes'
dropped shuffle guard 'guard does not test'
dropped shuffle unwind-row 'unwind state'
dropped shuffle landing-pad 'control goes'
dropped shuffle action 'not handled as'
dropped shuffle type 'other actions or types'
dropped shuffle entry 'control goes'
dropped shuffle pointer 'control goes'
dropped instrument counter-address 'no counter'
dropped instrument missing-pop 'unwind state|stack pointer'

failed beside-patch 'no patch lists it'
failed .rodata 'no patch lists it'
failed .data 'no patch lists it'
failed .dynsym 'dynamic symbol'
failed .dynamic 'dynamic section'
failed old-unwind-row 'unwind record of the old code'
failed .eh_frame_hdr 'does not lead to the records'
