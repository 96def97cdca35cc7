#!/bin/bash
# Commands that fail under "measure", and an interrupted race.
# shellcheck source=tests/e2e/measure/common.bash
. "$(dirname "$0")/common.bash"

pace root/a root/b
measure 1 out 'measure: ["true", "root/a equal; exit 3"]'
expect_text stderr 'measure command 2 (root/a equal; exit 3) exited with 3, and fails on the original images too'
expect_report out '.measurements == [] and .summary.rewritten == 0'

measure 1 out 'measure: "root/a equal && mkdir once"'
expect_text stderr 'exited with 1 when run a second time'
expect_text out.state/logs/measure-1.log 'File exists'

measure 1 out 'measure: "root/a equal && { mkdir first || mkdir second; }"'
expect_text stderr 'during a race, though it had passed before'
expect_text out.state/logs/measure-1.race.log 'File exists'
expect_equal "$(listing out)" ''

# The whole image goes, since leaving a function out would let "measure" decide bytes.
submit 0 out ''
measure 1 out 'measure: "root/b broken"'
expect_image out b '.status == "failed" and (.blamed | not) and (.reason | test("measure command 1"))'
expect_equal "$(listing out)" a

measure 1 stuck 'images: "a", measure: "root/a stuck", timeout_seconds: 1'
expect_image stuck a '.status == "failed" and (.blamed | not) and (.reason | test("timeout_seconds"))'

# What a check rejects is never raced.
measure 1 checked 'check: "cmp pace root/b", measure: "cmp pace root/b"'
expect_image checked b '.reason | test("check command 1")'
expect_verdicts checked 'not raced'

manifest root stopped shuffle 0 'measure: "root/a equal; mkdir one || mkdir two || { echo $$ >racer; exec sleep 100; }"'
"$BFARM" submit stopped.json &>stopped.log &
batch=$!
await test -s racer
kill "$batch"
wait "$batch" && fail "an interrupted batch succeeded"
is_gone "$(cat racer)" || fail "the command lives on"
expect_equal "$(listing stopped)$(listing stopped.state/work)" lock
