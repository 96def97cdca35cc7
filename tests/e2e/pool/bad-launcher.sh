#!/bin/bash
# A launcher that starts nothing, or another build of bfarm, fails the images with the reason.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/pool/common.bash
. "$TESTS/e2e/pool/common.bash"

compile_specimen in/first
compile_specimen in/second -O1
manifest in out shuffle

expect_status 1 "$BFARM" submit out.json --launcher no-such-launcher
expect_report out '.images | length == 2 and all(.reason | test("no worker starts.*status 127"))'

export OTHER=$BUILD/tests/faulty-bfarm
# shellcheck disable=SC2016 # The launcher's shell expands it.
expect_status 1 "$BFARM" submit out.json --launcher 'exec "$OTHER" worker #'
expect_text stderr "another build of bfarm"
