# shellcheck shell=bash
# For tests that plant faults in the output of in/program, which prints the file `expected`.

# plant MODE FAULT SITE: fails if there is no such site.
plant() {
  rm -rf out out.state out.report.json
  [ -e "$1.json" ] || manifest in "$1" "$1" 2 'output: "out", options: {atomic_counters: true}'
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
