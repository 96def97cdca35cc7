#!/bin/bash
# Programs that root's commands run as another user count too, even if the state is closed to them.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

need_machine root 'mount namespaces'
sample root/server
mkdir -m 700 closed
submit 0 out 'mode: "optimize", state: "closed/state", train: "setpriv --reuid=65534 --regid=65534 --clear-groups root/server"'
same_behaviour root/server out/server
