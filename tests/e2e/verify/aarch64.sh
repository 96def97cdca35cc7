#!/bin/bash
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

ARCH=aarch64 BARRIERS=retbr
# shellcheck source=tests/e2e/verify/planted.bash
. "$HERE/planted.bash"
dropped shuffle replacement 'control goes|PLT stub'
