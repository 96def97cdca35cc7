#!/bin/bash
# Only the owner and the named group can use the socket or read the queue.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/service/common.bash
. "$TESTS/e2e/service/common.bash"

need_machine root
umask 0
cp "$BFARM" bfarm
as_stranger() { setpriv --reuid=12345 --regid=12345 "$@"; }

start_service
expect_status 3 as_stranger --groups=nogroup ./bfarm status
expect_text stderr "Permission denied"
expect_equal "$(stat -c %a queue/queue.sqlite* queue/lock | sort -u)" 600
end_service TERM

start_service --group nogroup
expect_status 0 as_stranger --groups=nogroup ./bfarm status
expect_status 3 as_stranger --clear-groups ./bfarm status
end_service TERM
