#!/bin/bash
# An output that is renamed stays bfarm's. A copy of one is the user's.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

sample root/bin/program
sample root/lib/dropped 1
submit 0 first 'state: "state"'
cp -a first copy
sample root/bin/program 2
rm root/lib/dropped
submit 1 copy 'state: "state"'
expect_text stderr 'copy/bin/program is in the way'
diff -r first copy

mkdir elsewhere
mv first elsewhere/second
submit 0 unrelated 'state: "state"'
submit 0 second 'state: "state", output: "elsewhere/second"'
expect_equal "$(listing elsewhere/second)" 'bin bin/program'
same_behaviour root/bin/program elsewhere/second/bin/program
