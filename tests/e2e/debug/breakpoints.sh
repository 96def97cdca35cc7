#!/bin/bash
# Breakpoints and backtraces in code that the profile never saw, or that is little but a jump.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/debug/debug.bash
. "$HERE/debug.bash"
need gdb dwz
need_machine ptrace

cat >program.c <<'END'
#include <stdio.h>
volatile int sink;
__attribute__((noipa)) void forget(int value) { sink = value; }
__attribute__((noipa)) void split(int value) {
  if (value > 100) {
    forget(7); // COLD
    sink++;
  }
  forget(sink);
  sink++;
}
__attribute__((noipa)) void pass(int value) {
  if (value % 2)
    split(value + 1);
}
__attribute__((noipa)) void relay(int value) {
  if (__builtin_expect(value % 2 != 0, 1))
    forget(value); // JUMP
}
int main(int count, char **arguments) {
  for (int i = 0; i < 4; i++)
    relay(i), pass(i + (i == 3 && count > 1) * 100);
  printf("%d\n", sink);
}
END
mkdir in
gcc -O2 -gdwarf-4 program.c -o in/plain
gcc -O2 -gdwarf-5 program.c -o in/dwz
dwz in/dwz
rewrite in counting instrument
for name in plain dwz; do
  BFARM_PROFILE_DIR=$PWD/counts "counting/$name" >/dev/null
done
rewrite in out optimize 0 'profiles: ["counts"]'
rewrite in loose optimize 0 'profiles: ["counts"], options: {keep_breakpoints: false}'
nm out/plain >symbols
expect_text symbols split.cold
! nm loose/plain | grep split.cold || fail "the cold code is copied without keep_breakpoints"

# `forget` sees its callers' arguments only as values at their entries, across a tail call.
{
  grep -nE '// (COLD|JUMP)' program.c | sed 's/^\([0-9]*\):.*/break program.c:\1/'
  printf '%s\n' 'break forget' 'commands 1-3' bt continue end 'run rare'
} >commands
session in/plain -x commands >expected
expect_equal "$(grep -c 'Breakpoint 1, split (value=104)' expected)" 1 "the number of stops in cold code"
expect_text expected '#1  split (value=104)'
expect_text expected '#2  pass ('
expect_text expected '#1  relay ('
session out/plain -x commands >found
diff expected found
session loose/plain -ex 'break forget' -ex run -ex bt >found
session in/plain -ex 'break forget' -ex run -ex bt | cmp - found

# gdb 13.1 overruns a buffer if a call site's callee has more than two ranges, as `split` has now.
for name in plain dwz; do
  read -r sites ranges < <("$COMPARE" callees "out/$name")
  ((sites > 0 && ranges <= 2)) || fail "of $sites call sites in $name, one names a callee with $ranges ranges"
done

ask_gdb in/plain out/plain . 10000 100
((other_lines + other_locations == 0)) || fail "$(cat differences)"
