#!/bin/bash
# Bit tests, adr and literal loads still reach, however far apart their copies' parts end up.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

{
  function_of literals <<'END'
  mov x17, #17
  ldr x1, 1f
  ldr w2, 2f
  ldrsw x3, 2f
  ldr s0, 2f
  ldr d1, 1f
  ldr q2, 1f
  prfm pldl1keep, 1f
  adr x4, 1f + 1
  ldrb w4, [x4]
  stp x1, x2, [x0]
  stp x3, x4, [x0, #16]
  stp q0, q1, [x0, #32]
  str q2, [x0, #64]
  str x17, [x0, #80]
  ret
1:.word 0x94000001, 0x14000002
2:.word 0x97ffffff, 0x17fffffd
END
  # Counters make these 16 KiB several times as long.
  function_of long_way <<'END'
  mov x1, #0
  tbz x0, #0, 1f
  .rept 2000
  tbz x0, #1, . + 8
  add x1, x1, #3
  .endr
1:mov x0, x1
  ret
END
} >reach.s
# The .bss puts the copies more than 1 MiB from the literals.
compile in/program reach.s -s <<'END'
#include <stdio.h>
void literals(long *), *gap[1 << 18];
long long_way(long), values[11];
int main(void) {
  literals(values);
  for (int i = 0; i < 11; i++)
    printf("%lx %ld\n", values[i], long_way(i));
}
END
all_modes program
expect_equal "$(head -n 2 after.out | xargs)" '1400000294000001 0 97ffffff 0'
expect_trace instrumented/program '.in_copies > 0.99 * .instructions'
