#!/bin/bash
# Neither the number of workers, nor a launcher, nor workers killed in mid-run change a byte.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/pool/common.bash
. "$TESTS/e2e/pool/common.bash"

use_faulty_bfarm
compile_specimen in/static -static
compile_specimen in/dynamic

JOBS=1 rewrite in one shuffle 5
same_behaviour in/static one/static
JOBS=16 rewrite in sixteen shuffle 5
same_outputs one sixteen

# One worker dies in each of survey, scan, rewrite and verify.
mkdir marks
touch marks/{1,2,3,4}
KILL_MARKS=$PWD/marks rewrite in killed shuffle 5
expect_equal "$(ls marks)" "" "the kinds of task in which no worker died"
expect_report killed '.retries >= 4'
same_outputs one killed

manifest in launched shuffle 5
"$BFARM" submit launched.json -j 3 --launcher 'echo >>launches; env -C /'
[ -s launches ] || fail "the launcher was not used"
same_outputs one launched
