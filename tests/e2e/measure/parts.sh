#!/bin/bash
# "measure" in a divided batch, on a file in a package.
# shellcheck source=tests/e2e/measure/common.bash
. "$(dirname "$0")/common.bash"

pace root/usr/bin/slow tool/usr/bin/slow root/usr/bin/fast
package tool gzip
images='images: ["*.deb", "usr/bin/fast"]'
measure_parts() {
  for part in 1 2; do
    measure 0 out "$images"', measure: ["root/usr/bin/slow slower", "root/usr/bin/fast faster"]' --part $part/2
  done
}

submit 0 out "$images"
measure_parts
expect_equal "$(listing out)" 'usr usr/bin usr/bin/fast'
expect_status 0 "$BFARM" merge-reports out.json --parts 2
expect_verdicts out 'not raced, faster'
expect_image out tool_1.0-1_all.deb/usr/bin/slow .held_back
expect_text stdout 'faster with part '
expect_valid report out.report.json out.report.part-*.json

# Once the installed file is another, no command can run the package's. It is as slow as before.
echo >>root/usr/bin/slow
measure_parts
expect_status 0 "$BFARM" merge-reports out.json --parts 2
expect_image out tool_1.0-1_all.deb/usr/bin/slow .held_back
expect_equal "$(listing out)" 'usr usr/bin usr/bin/fast'
