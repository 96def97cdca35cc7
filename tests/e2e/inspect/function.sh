#!/bin/bash
# Listings carry the counts that the program is known to have, and the code that a batch writes.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/inspect/common.bash
. "$HERE/common.bash"

prepare_subject
check_functions

expect_status 0 "$BFARM" inspect in/program counts -f classify
grep -qE '^B0 +1,000 ' stdout || fail "the first block has no count: $(cat stdout)"
expect_text stdout 'exit@plt'
expect_text stdout 'After: the hot part'
expect_status 0 "$BFARM" inspect in/program -f reads_pc
expect_text stdout 'skipped (reads-own-pc): it calls into itself'

expect_status 1 "$BFARM" inspect in/program -f clasify
expect_text stderr 'did you mean classify?'
expect_status 1 "$BFARM" inspect in/program -f 0x2
expect_text stderr 'no function is known at 0x2'
expect_status 1 "$BFARM" inspect out/program counts -f classify
expect_text stderr 'give its --original'
expect_status 1 "$BFARM" inspect out/program --original counting/program
expect_text stderr 'was not made from'
expect_status 2 "$BFARM" inspect in/program --dot

/usr/bin/python3 "$TESTS/e2e/batch/validate.py" "$REPOSITORY/schemas/inspect.schema.json" ./*.answer
