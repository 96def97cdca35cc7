# shellcheck shell=bash
# For tests of the service. Its state is in ./queue, and the clients find it by $BFARM_SERVER.
# shellcheck source=tests/e2e/pool/common.bash
. "$TESTS/e2e/pool/common.bash"

export BFARM_SERVER=$SCRATCH/queue/socket
unset NOTIFY_SOCKET
service=

service_answers() { "$BFARM" status >/dev/null 2>&1; }

launch_service() {
  "$BFARM" serve --state queue -j 2 "$@" 2>>service.log &
  service=$!
}

start_service() {
  launch_service "$@"
  await service_answers
}

# end_service SIGNAL: returns the service's exit status.
end_service() {
  local pid=$service
  service=
  kill "-$1" "$pid"
  wait "$pid" 2>/dev/null
}
# shellcheck disable=SC2016 # It is expanded at the end.
at_exit '[ -z "$service" ] || end_service KILL'

enqueue() { "$BFARM" submit --server "$BFARM_SERVER" --detach "$@"; }

# job NUMBER FILTER
job() { "$BFARM" status --json "$1" | jq -r "$2"; }
job_is() { [ "$(job "$1" .state)" = "$2" ]; }
