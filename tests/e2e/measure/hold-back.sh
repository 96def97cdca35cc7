#!/bin/bash
# "measure" holds back a slower output, passes an equal one, and remembers both.
# shellcheck source=tests/e2e/measure/common.bash
. "$(dirname "$0")/common.bash"

pace root/equal root/slow
submit 0 out ''
cp out/equal unmeasured

# Each command notes that it ran, and each check what it saw.
echo 'root/equal equal && root/slow slower' >work
members='measure: "echo >>runs; sh work", check: "cmp -s pace root/slow || echo output >>checks; echo end >>checks"'
measure 0 out "$members"
expect_equal "$(listing out)" equal
cmp out/equal unmeasured
expect_image out slow '.status == "unchanged" and .held_back.low > 1 and (.reason | test("held back"))'
expect_report out '.measurements | length == 1 and (.[0] | .outputs == 1 and .low < 1 and .high > 1 and (.cached | not))'
expect_text stderr 'slow: held back, as it makes a command slower'
expect_text stdout 'held back 1 slower output, and measured no clear difference.'
expect_text stdout 'no clear difference: '
expect_text stdout 'held back 1 slower output: slow'
expect_equal "$(paste -sd ' ' checks)" 'output end end' 'what the checks saw'
expect_valid manifest out.json
expect_valid report out.report.json

# A figure is kept only if bfarm could see what the command read.
if machine_has ptrace 'a rerun that runs no command'; then
  figure=$(report out '.measurements[0] | .cached = true')
  rm runs checks
  measure 0 out "$members"
  [ ! -e runs ] || fail "an unchanged rerun ran the command"
  expect_equal "$(report out '.measurements[0]')" "$figure"
  expect_equal "$(listing out) $(cat checks)" 'equal end'
fi

# Other work gets another figure, but the command is the same, so its slow output stays out.
echo 'root/equal faster' >work
measure 0 out "$members"
expect_verdicts out faster
expect_equal "$(listing out)" equal

echo true >work
measure 0 out "$members" --retrain
expect_equal "$(listing out)" 'equal slow'
expect_verdicts out 'not raced'
expect_text stderr 'runs none of the outputs'
