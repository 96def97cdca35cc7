#!/bin/bash
# Where every image is refused, the report gives the reasons, and training is not blamed.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

need_namespaces
sample root/program
echo payload >>root/program
submit 0 out 'mode: "optimize", train: "root/program"'
expect_image out program '.status == "refused" and (.reason | contains("payload"))'
