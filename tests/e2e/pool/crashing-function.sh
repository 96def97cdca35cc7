#!/bin/bash
# A function that crashes workers is skipped and flagged, alone, and the next run tries it again.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/pool/common.bash
. "$TESTS/e2e/pool/common.bash"

use_faulty_bfarm
compile_specimen in/program -static
address=$(tool nm in/program | sed -n 's/^0*\(.*\) T steps$/\1/p')
crashes='[.images[0] | .. | objects | select(.reason == "worker-crash")]'

CRASH_AT=$address rewrite in out shuffle
same_behaviour in/program out/program
expect_equal "$(report out "$crashes | map(.address) | join(\" \")")" "0x$address" "the crashing function"
rewritten=$(report out '.images[0].functions.rewritten')

rewrite in out shuffle
expect_report out "($crashes == []) and (.images[0] | .cached == false and .functions.rewritten == $rewritten + 1)"
