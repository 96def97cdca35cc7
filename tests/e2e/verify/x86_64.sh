#!/bin/bash
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

ARCH=x86_64 BARRIERS=all
# shellcheck source=tests/e2e/verify/planted.bash
. "$HERE/planted.bash"
dropped shuffle formed-address 'operand is at'
dropped instrument live-flags 'overwrites a register'
