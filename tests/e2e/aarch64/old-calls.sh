#!/bin/bash
# With a thin profile, calls in functions that stay go straight to the copies.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

{
  echo '#include <stdio.h>'
  echo '__attribute__((noipa)) int hot(int x) { return 3 * x + 1; }'
  for i in {1..16}; do echo "__attribute__((noipa)) int f$i(int x) { return hot(x) + $i; }"; done
  printf '%s\n' 'int main(void) { printf("%d\n", f1(5)); }'
} | compile in/program -no-pie
address_of() { tool nm in/program | awk -v name="$1" '$3 == name { print $1 }'; }
{
  echo 'E cpu-clock'
  echo "S $(address_of hot) 50"
  for i in {1..16}; do echo "S $(address_of "f$i") 1"; done
} >samples

rewrite in out optimize 0 'profiles: ["samples"]'
expect_report out '.images[0].functions | .rewritten == 1 and .skipped == 0'
same_behaviour in/program out/program
expect_trace out/program '.in_copies == 3 and .in_patches == 0'
