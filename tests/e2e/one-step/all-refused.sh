#!/bin/bash
# Where every image is refused, the report gives the reasons, and training is not blamed.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

need_machine 'mount namespaces'
sample root/program
echo payload >>root/program
submit 0 out 'mode: "optimize", train: "root/program"'
expect_image out program '.status == "refused" and (.reason | contains("payload"))'
expect_text stdout payload
expect_equal "$(cat stderr)" '' "what it complains of"
submit 0 out 'mode: "optimize", train: "root/program", check: "root/program"'
expect_text stdout payload

# With another image, which training never runs, the refusal may be why it counted nothing.
sample root/idle 1
submit 1 out 'mode: "optimize", train: "root/program"'
expect_text stderr 'program was refused'
