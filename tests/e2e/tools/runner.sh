#!/bin/bash
# tests/run shows every skip, and with --strict fails those that tests/expected-skips does not list.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

mkdir -p tests/e2e/made tests/unit
cp "$TESTS"/{run,lib.sh,expected-skips} tests
export BUILD=$PWD/build
touch tests/unit/cmocka.c
compile build/tests/unit/cmocka -lcmocka <<'END'
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>
static void shy(void **state) { skip(); }
int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(shy)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
END

# verdicts TEST: without and with --strict, and then with which statuses.
verdicts() {
  local lenient=0 strict=0
  tests/run "$1" >lenient || lenient=$?
  tests/run --strict "$1" >strict || strict=$?
  echo "$(awk 'FNR == 1 { print $1 }' lenient strict | xargs) $lenient $strict"
}

# expect_verdicts VERDICTS SCRIPT
expect_verdicts() {
  printf '. %q\n%s\n' "$PWD/tests/lib.sh" "$2" >tests/e2e/made/test.sh
  expect_equal "$(verdicts made/test)" "$1" "the outcome of '$2'"
}

expect_verdicts 'ok ok 0 0' true
expect_verdicts 'SKIP SKIP 0 0' 'need_shared absent'
expect_verdicts 'SKIP FAIL 0 1' 'need absent-tool'
expect_text strict 'not in tests/expected-skips: absent-tool is not installed'
expect_verdicts 'ok FAIL 0 1' 'leave_out "a whim" "the second half"'
expect_text lenient 'skipped: a whim [the second half]'
expect_verdicts 'ok ok 0 0' 'id() { echo 1000; }; if machine_has root "as root"; then false; fi'
expect_text strict 'skipped: this machine lacks root [as root]'
expect_text strict '1 passed (1 only in part)'
expect_verdicts 'SKIP FAIL 0 1' 'leave_out "a whim"; need_shared absent'

# Only the test itself can skip, not a program that happens to exit with that status.
expect_verdicts 'FAIL FAIL 1 1' 'leave_out "this machine lacks root"; sh -c "exit 77"'
expect_verdicts 'FAIL FAIL 1 1' 'is_skipped=1; exit 77'

expect_equal "$(verdicts unit/cmocka)" 'ok FAIL 0 1' "the outcome of cmocka's skip"
echo shy >>tests/expected-skips
expect_equal "$(verdicts unit/cmocka)" 'ok ok 0 0' "the outcome of cmocka's expected skip"
