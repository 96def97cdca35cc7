#!/bin/bash
# A service takes over what a dead one left, and nothing that is another's.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/service/common.bash
. "$TESTS/e2e/service/common.bash"

start_service
expect_status 1 "$BFARM" serve --state queue --socket other.socket
expect_text stderr "another service is using this state folder"
expect_status 1 "$BFARM" serve --state other --socket "$BFARM_SERVER"
expect_text stderr "another service is listening"
service_answers
end_service TERM

echo precious >file
expect_status 1 "$BFARM" serve --state other --socket file
expect_equal "$(cat file)" precious
expect_status 1 "$BFARM" serve --state other --socket "$(printf 'x%.0s' {1..200})"
expect_text stderr "1 to 107 bytes"
expect_status 1 "$BFARM" serve --state other --group no-such-group
expect_text stderr "no group is named no-such-group"

sqlite3 other/queue.sqlite 'PRAGMA user_version = 2'
expect_status 1 "$BFARM" serve --state other
expect_text stderr "the queue has version 2"
seq 1000 >other/queue.sqlite
expect_status 1 "$BFARM" serve --state other
expect_text stderr "other/queue.sqlite"
seq 1000 | cmp - other/queue.sqlite

# The first release's queue, with one job ended and one left running.
compile_specimen in/program
rm -r queue
mkdir queue
sed "s|/srv/nightly|$PWD|g" "$HERE/queue-1.sql" | sqlite3 queue/queue.sqlite
start_service
"$BFARM" logs 1 >log
expect_text log "warning: a line from an earlier night"
"$BFARM" wait 2
same_behaviour in/program out/program
end_service TERM

# The tables that a new queue gets are those of that release.
start_service --state new --socket "$BFARM_SERVER"
end_service TERM
diff <(sqlite3 new/queue.sqlite .schema | tr -d ' \n') <(sqlite3 queue/queue.sqlite .schema | tr -d ' \n')
