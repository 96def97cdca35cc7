#!/bin/bash
# Samples of an interpreter, whose blocks are entered through labels, give counts of the right size.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/profile/traced.bash
. "$HERE/traced.bash"

compile root/program -fno-gcse -fno-crossjumping <<'END'
#include <signal.h>
#include <stdio.h>
static volatile unsigned value = 1;
static void *code[3];
__attribute__((noinline)) static void interpret(int steps) {
  static void *volatile labels[] = {&&add, &&mix, &&loop};
  for (int i = 0; i < 3; i++)
    code[i] = labels[i];
  void *volatile *next = code;
  goto **next++;
add:
  value += 3;
  goto **next++;
mix:
  value ^= value << 5;
  goto **next++;
loop:
  next = code;
  if (steps--)
    goto **next++;
}
int main(void) {
  signal(SIGUSR1, SIG_IGN);
  raise(SIGUSR1);
  interpret(500);
  raise(SIGUSR1);
  return printf("%u\n", value) < 0;
}
END
trace root/program
from_trace samples 2 samples.data
optimize root out samples.data
# A sample stands for 2^19 instructions, less the time that taken branches are thought to take.
expect_report out '.images[0] | .figures.instructions > .profile.samples * 524288 / 10'
