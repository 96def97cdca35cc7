#!/bin/bash
# No command passes the control characters of a file's or a function's name on to a terminal.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/common.bash"

odd=$'odd\e[2J\a\r\xc2\x9b\x7fname'
sample plain
mkdir root counts
tool objcopy --redefine-sym "sensitive=$odd" plain "root/$odd"
rewrite root counting instrument
BFARM_PROFILE_DIR=$PWD/counts "counting/$odd" >/dev/null
manifest root out optimize 0 'profiles: "counts"'

# shows STATUS ARGUMENT...: the name is printed, and harmless.
shows() {
  expect_status "$1" "$BFARM" "${@:2}"
  cat stdout stderr >shown
  expect_text shown '[2J'
  expect_no_controls shown
}
shows 0 submit out.json
shows 2 submit "$odd.json"
shows 2 "$odd"
shows 0 init --root root -o - "/$odd"
shows 0 report out.report.json --html -
for format in '' --json; do
  shows 0 profile show $format counts
  shows 0 inspect $format "root/$odd"
  shows 0 inspect $format "out/$odd" --function "$odd"
done
# JSON's escapes lose nothing.
expect_equal "$(jq -r .path stdout)" "out/$odd"
shows 0 inspect --dot "out/$odd" --function "$odd"
