#!/bin/bash
# Ctrl-C, and kill -9 at any moment, leave no partial file and no process. MOMENTS=300 tries more.
# shellcheck source=tests/e2e/faults/common.bash
. "$(dirname "$0")/common.bash"
need_machine ptrace 'mount namespaces'

# A terminal signals the whole process group. Job control gives the run a group of its own.
set -m
"$BFARM" submit out.json -j2 --launcher 'touch started; sleep 1; env' >log 2>&1 &
set +m
await test -e started
kill -INT -- -$!
status=0
wait $! || status=$?
expect_equal "$(kill -l $status)" INT "the cause of death"
[ ! -e out.report.json ] || fail "an interrupted run wrote a report"
expect_recovery

# A worker that has been stopped goes with its coordinator. The check keeps that one waiting.
manifest root held shuffle 0 'check: ["touch checking; sleep 60"]'
"$BFARM" submit held.json -j1 >log 2>&1 &
await test -e checking
kill -STOP "$(pgrep -P $! -xf '.*bfarm worker')"
kill -KILL $!
wait $! 2>/dev/null || true
await no_bfarm_left

# strace kills the coordinator as one of its threads is about to make its Nth such call.
kills=0
for call in rename renameat fsync pwrite64; do
  for ((moment = 1; moment <= ${MOMENTS:-2}; moment++)); do
    status=0
    (ASAN_OPTIONS=detect_leaks=0 strace -f -b execve -o /dev/null -e "trace=?$call" \
      -e "inject=?$call:signal=KILL:when=$moment" "$BFARM" submit out.json -j1 || exit) >log 2>&1 || status=$?
    expect_recovery
    ((status)) || break
    expect_equal "$(kill -l $status)" KILL "the cause of death"
    kills=$((kills + 1))
  done
done
((kills >= 4)) || fail "only $kills runs were killed"
