#!/bin/bash
# Commands that cannot be made to pass stop the publishing, and leave no process behind.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

need_machine 'mount namespaces'
sample root/program
withheld() {
  submit 1 out "$1"
  expect_text stderr "$2"
  expect_image out program '.status == "failed"'
  expect_equal "$(listing out)" '' "the output"
  expect_text stdout 'stopped before it had published its outputs.'
}
withheld 'check: "echo the cause; exit 3"' 'exited with 3, and fails on the original images too'
expect_text stderr '  the cause'
withheld 'check: "root/program; ! mkdir once"' 'passed when run again'
withheld 'mode: "optimize", train: "false"' 'fails on the original images too'
withheld 'mode: "optimize", train: "true"' 'ran none of the images'
withheld 'mode: "optimize", train: "echo $$ >pid; exec sleep 100", timeout_seconds: 1' 'ran past "timeout_seconds"'
is_gone "$(cat pid)"

# A server lives from one command to the next, and no longer.
daemon='setsid sh -c \"echo \\$\\$ >pid; exec sleep 100\" & until [ -s pid ]; do sleep 0.01; done'
rm pid
submit 0 out "check: [\"$daemon\", \"kill -0 \$(cat pid)\"]"
is_gone "$(cat pid)"

for signal in TERM KILL; do
  rm pid
  manifest root out shuffle 0 "check: [\"$daemon\", \"sleep 100\"]"
  "$BFARM" submit out.json >log 2>&1 &
  await test -s pid
  kill -$signal $!
  wait $! 2>/dev/null || true
  await is_gone "$(cat pid)"
done
