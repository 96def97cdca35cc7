#!/bin/bash
# Version 1 of receipts and reports, which every later release must go on reading.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

sample root/program
receipts=out.state/written/7e6f67f1ef53b790a9f64254c02fc41a
mkdir -p out/old $receipts
touch out/old/file out/unlisted
printf '\x93\x01\xc4\x08old/file\x91\x94\x00\xc4\x08old/file\x00\x00' >"$receipts/$(printf %032d 0)"
submit 0 out ''
expect_equal "$(listing out)" 'program unlisted'

for part in 1 2; do
  cat >out.report.part-$part-of-2.json <<END
{"version": 1, "bfarm": "0.1.0", "mode": "shuffle", "seed": 0, "options": {}, "warnings": ["same"],
 "timings": {"total": 1.5}, "retries": $part, "part": {"index": $part, "count": 2},
 "summary": {"rewritten": 0, "unchanged": 0, "refused": 0, "failed": 1},
 "images": [{"path": "$((3 - part))", "status": "failed", "reason": "damaged", "cached": false,
             "functions": {"total": 0, "rewritten": 0, "skipped": 0}, "skips": []}]}
END
done
expect_status 1 "$BFARM" merge-reports out.json --parts 2
expect_equal "$(report out '[[.images[].path], .warnings, .timings.total, .retries, .summary.failed] | @text')" \
  '[["1","2"],["same"],3,3,2]'
expect_valid report out.report*.json
