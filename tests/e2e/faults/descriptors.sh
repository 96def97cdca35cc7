#!/bin/bash
# Closed standard descriptors change nothing, and no command aborts for want of others.
# shellcheck source=tests/e2e/faults/common.bash
. "$(dirname "$0")/common.bash"

for closed in '<&-' '>&-' '2>&-' '<&- >&- 2>&-'; do
  eval "\"\$BFARM\" submit out.json $closed" >/dev/null
  diff -r expected out
  expect_report out '.summary.rewritten == 3'
  eval "\"\$BFARM\" inspect root/small $closed" >/dev/null
  rm -r out out.state
done

# settles LIMIT ARGUMENT...: bfarm fails with a message, or else gets as far as to listen or to end.
settles() {
  local status=0 process
  : >log
  (ulimit -n "$1" && exec "$BFARM" "${@:2}") >/dev/null 2>log &
  process=$!
  await has_settled $process
  if grep -q listening log; then kill $process; fi
  wait $process || status=$?
  ((status == 0)) || { ((status == 1)) && grep -q 'bfarm: error' log; } ||
    fail "exit $status from $2 under ulimit -n $1: $(cat log)"
}
has_settled() { is_gone "$1" || grep -q listening log; }

for limit in {4..11}; do settles "$limit" inspect root/small; done
for limit in {4..20}; do settles "$limit" serve --state queue; done
expect_text log listening
