#!/bin/bash
# An inlined function leaves its landing marker behind, or its caller would gain a way in.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

compile in/program -s -fcf-protection=full <<'C'
#include <stdio.h>
__attribute__((noipa)) long leaf(long x) { return x ^ 0x1234567; }
int main(void) {
  long sum = 0;
  for (long i = 0; i < 6000; i++)
    sum += leaf(i);
  printf("%ld\n", sum);
}
C
optimize in out 'eager: true'
expect_report out '.images[0].figures.inlined_calls >= 6000'
same_behaviour in/program out/program

# The leaf's own copy has one.
tool objdump -d out/program | sed -n '/section .bfarm.text/,$p' >listing
expect_equal "$(grep -B2 'xor .*0x1234567' listing | grep -c endbr64)" 1 'the markers before the leaf'

# The line of the opening brace has only the marker, and a breakpoint there still stops.
need gdb
printf '%s\n' 'volatile int offset;' '__attribute__((noipa)) int get(int x)' '{' '  return x + offset;' '}' \
  'int main(void) { for (int i = 0; i < 5; i++) offset = get(i); }' >lines.c
compile lines/program -g -fcf-protection=full lines.c </dev/null
optimize lines lines-out 'eager: true'
expect_report lines-out '.images[0].figures.inlined_calls == 5'
gdb -nx -batch -ex 'break lines.c:3' -ex 'ignore 1 99' -ex run -ex 'info breakpoints' lines-out/program >stops 2>&1
grep -q 'hit 5 times' stops || fail "the breakpoint missed calls: $(cat stops)"
