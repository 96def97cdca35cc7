#!/bin/bash
# However a run ends, no partial file has a final name, and the next run gives the right bytes.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

for salt in 1 2 3; do sample root/program$salt $salt; done
submit 0 expected ''
manifest root out shuffle

expect_recovery() {
  for file in out/*; do [ ! -e "$file" ] || cmp "$file" "expected/${file#out/}"; done
  submit 0 out ''
  diff -r expected out
  expect_equal "$(listing out.state/work)" lock "what is left in the workspace"
  rm -rf out out.state out.report.json
}

for signal in TERM KILL; do
  rm -f worker
  "$BFARM" submit out.json -j1 --launcher 'echo $$ >worker; cat >/dev/null; exit;' >log 2>&1 &
  coordinator=$!
  await test -s worker
  kill -$signal $coordinator
  status=0
  wait $coordinator 2>/dev/null || status=$?
  expect_equal "$(kill -l $status)" $signal "the cause of death"
  [ ! -e out.report.json ] || fail "an interrupted run wrote a report"
  expect_recovery
done

# A limit on the size of files stands in for a full disk.
(ulimit -f 10 && submit 1 out '')
expect_report out 'all(.images[]; .reason | test("File too large"))'
expect_recovery

(ulimit -n 40 && submit 0 out '' -j4)
expect_recovery
