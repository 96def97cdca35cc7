#!/bin/bash
# A running job can be cancelled, and outlasts a stop or a kill of the service, but not three crashes.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/service/common.bash
. "$TESTS/e2e/service/common.bash"

use_faulty_bfarm
compile_specimen in/program
rewrite in direct shuffle
manifest in first shuffle
manifest in second shuffle
manifest in third shuffle

# Starts a service whose first job gets no further than rewriting.
start_stalled_service() {
  rm -f stalled
  STALL_MARK=$PWD/stalled start_service
}

start_stalled_service
enqueue first.json
enqueue first.json
enqueue first.json
await test -e stalled
expect_equal "$(job 1 '"\(.state) \(.progress.done)/\(.progress.total)"')" "running 0/1"
# A request that waits is answered even though its job goes on.
/usr/bin/python3 - >waited.json <<'END'
import socket
with socket.socket(socket.AF_UNIX) as connection:
    connection.settimeout(60)
    connection.connect("queue/socket")
    connection.sendall(b'{"version": 1, "command": "wait", "job": 1}\n')
    print(connection.makefile().readline())
END
expect_equal "$(jq -r .job.state waited.json)" running
job_is 2 queued || fail "two jobs write one output at once"
expect_status 0 "$BFARM" cancel 2
expect_status 0 "$BFARM" cancel 3 --json
expect_equal "$(jq -c '[.state, .started]' stdout)" '["cancelled",null]'
expect_status 0 "$BFARM" cancel 1
expect_status 1 "$BFARM" wait 1
[ ! -e first/program ] || fail "a cancelled job published"
end_service TERM

start_stalled_service
"$BFARM" submit --server "$BFARM_SERVER" second.json >follower.log &
follower=$!
await test -e stalled
echo 'an edit after the submission' >second.json
end_service TERM
start_stalled_service
await test -e stalled
end_service KILL || true
start_service
wait "$follower"
expect_text follower.log "job 4: succeeded"
expect_equal "$(job 4 .attempts)" 3
same_outputs direct second
end_service TERM

start_stalled_service
enqueue third.json
for crash in 1 2 3; do
  await test -e stalled
  end_service ABRT || true
  start_stalled_service
  if [ "$crash" = 1 ]; then
    enqueue first.json
    job_is 6 queued || fail "a job runs beside a suspect"
  fi
done
expect_status 1 "$BFARM" wait 5
"$BFARM" logs 5 >log
expect_text log "the service crashed 3 times during this job"
await test -e stalled
rm stalled
"$BFARM" wait 6
end_service TERM
