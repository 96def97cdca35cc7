#!/bin/bash
# Outputs of every linker and kind run, also after every stripper.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/output/matrix.bash
. "$HERE/matrix.bash"

check_matrix
