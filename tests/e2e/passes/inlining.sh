#!/bin/bash
# Inlined code computes the same, on paths that the training run never took too. What it calls sees
# the same stack, and exceptions and faults in it reach the same handlers.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

for flags in '-fPIE -pie' '-fno-pie -no-pie' '-fPIE -pie -fcf-protection'; do
  rm -rf in in.* out out.*
  # shellcheck disable=SC2086 # Several flags.
  compile_cxx in/program -s -fnon-call-exceptions $flags <"$HERE/inlining.cc"
  optimize in out 'eager: true, trap_old_code: true'
  expect_report out '.images[0].figures.inlined_calls >= 5000'
  same_behaviour in/program out/program
  same_behaviour in/program out/program unseen
done

optimize in off 'eager: true, inline_calls: false'
expect_report off '.images[0].figures.inlined_calls == 0'
optimize in direct 'eager: true, promote_calls: false'
(($(report direct .images[0].figures.inlined_calls) <= $(report out .images[0].figures.inlined_calls) - 900)) ||
  fail "calls through pointers are not inlined"

# A breakpoint on a function that has a symbol must see all its calls.
compile_cxx named/program -fnon-call-exceptions <"$HERE/inlining.cc"
optimize named kept 'eager: true'
expect_report kept '.images[0].figures.inlined_calls == 0'
