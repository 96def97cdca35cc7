#!/bin/bash
# Outputs run after the system's patchelf has edited them, and after strip too.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/readers/patchelf.bash
. "$HERE/patchelf.bash"

need patchelf
check_patchelf patchelf
