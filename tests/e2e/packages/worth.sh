#!/bin/bash
# Only files that are published count towards a package's gain, or towards a new release.
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "$0")/common.bash"
need apt-ftparchive
need_machine 'mount namespaces'

two_jobs tool/opt/bfarm-test/checked
two_jobs tool/opt/bfarm-test/unchecked 1
build_package tool tool 1 amd64

# night CHECKED_JOB UNCHECKED_JOB
night() {
  submit 0 out "mode: \"optimize\", repository: true, require_check: true, check: \"/opt/bfarm-test/checked\",
    train: \"/opt/bfarm-test/checked $1; /opt/bfarm-test/unchecked $2\""
}
night 'a 300' 'a 1000000'
expect_image out tool_1_amd64.deb '.below_least_gain and .gain < 1000'
night 'a 1000000' 'a 1000000'
expect_image out tool_1_amd64.deb '.output_version == "1bfarm1"'
night 'a 2000000' 'b 1000000'
expect_image out tool_1_amd64.deb '.output_version == "1bfarm1"'
