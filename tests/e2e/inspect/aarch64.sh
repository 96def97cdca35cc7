#!/bin/bash
# The same listings for AArch64.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/inspect/common.bash
. "$HERE/common.bash"

ARCH=aarch64
need aarch64-linux-gnu-gcc qemu-aarch64
prepare_subject
check_functions
