#!/bin/bash
ARCH=aarch64
# shellcheck source=tests/e2e/start-up/matrix.bash
. "$(dirname "$0")/matrix.bash"
check_matrix
