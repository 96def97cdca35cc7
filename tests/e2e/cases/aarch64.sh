#!/bin/bash
# The programs in tests/cases, each of which has broken a rewriter, behave as before in every mode.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

"$TESTS/check-cases" "$BFARM" --arch aarch64
