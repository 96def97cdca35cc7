#!/bin/bash
# Only images with a profile are rewritten, and profiles that match nothing are an error.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

sample root/hot 1
compile root/cold <<<'int main(void) { return 0; }'
submit 0 counting 'mode: "instrument"'
mkdir counts empty
BFARM_PROFILE_DIR=$PWD/counts counting/hot >/dev/null

submit 0 out 'mode: "optimize", profiles: "count[s]"'
same_behaviour root/hot out/hot
expect_image out cold '.status == "unchanged"'
expect_image out hot '.profile.kind == "exact" and (.figures.heat_after.buckets | add > 0)'
expect_valid report out.report.json

submit 2 out 'mode: "optimize", profiles: "counts", images: "cold"'
expect_text stderr 'match none of the images'
expect_equal "$(listing out)" hot "the output after a rejected manifest"
submit 2 out 'mode: "optimize", profiles: "absent"'
expect_text stderr 'absent: cannot find it'
submit 2 out 'mode: "optimize", profiles: "empty"'
expect_text stderr 'leads to no profile'
