#!/bin/bash
# Help, versions and mistakes on the command line.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

expect_status 0 "$BFARM" --help
expect_text stdout submit
expect_status 0 "$BFARM" --version
grep -qE '^bfarm [0-9]+\.[0-9]+' stdout
expect_status 0 "$BFARM" help submit
expect_text stdout '--jobs N'

refused() {
  expect_status 2 "$BFARM" "${@:2}"
  expect_text stderr "$1"
}
refused Usage
refused 'did you mean "submit"' sumbit
refused 'needs MANIFEST' submit
refused 'unexpected argument "b"' submit a b
refused 'did you mean --jobs' submit a --josb=2
refused 'takes a number' submit a -j0
refused 'takes a number' submit a -j 2x
refused 'needs a value' submit a -j
refused 'takes no value' submit a --quiet=yes
refused 'K/N' submit a --part 3/2
refused 'absent.json: cannot open' submit absent.json

# Progress and colour are for terminals only.
sample root/program
submit 0 out ''
! grep -q $'\e' stdout stderr || fail "escape codes in a pipe"
expect_text stdout '1 image: 1 rewritten'
submit 0 out '' --quiet
expect_equal "$(cat stdout stderr)" ''
need script
manifest root out shuffle 0 'images: [".", "absent"]'
expect_status 1 env TERM=xterm NO_COLOR= script -qec "$BFARM submit out.json" /dev/null
expect_text stdout 'shuffling ['
expect_text stdout $'\e[1;31m'
expect_status 1 env TERM=xterm NO_COLOR=1 script -qec "$BFARM submit out.json" /dev/null
! grep -qF $'\e[1;31m' stdout || fail "colour despite NO_COLOR"
