#!/bin/bash
# A guard changes the flags. So a table that needs one is cloned if, and only if, no case reads
# them, however far on in another function that may be.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

# tail_calls NAME <ENDING: a switch of unproven bound, whose second case leads to that ending.
tail_calls() {
  function_of "$1" <<END
  cmp w1, #1
  adr x2, $1_table
  ldrb w2, [x2, w0, uxtw]
  adr x3, 1f
  add x2, x3, w2, sxtb #2
  br x2
1:ret
2:b $1_callee
  .pushsection .rodata
  .balign 4
$1_table: .byte 0, (2b - 1b) / 4
  .popsection
END
  function_of "$1_callee" <<END
  mrs x4, tpidr_el0
  dmb ish
  mov x4, #3
1:sub x4, x4, #1
  cbnz x4, 1b
  cbnz w1, 2f
  ret
2:.rept 40
  add x0, x0, #1
  .endr
  $(cat)
  ret
END
}
{
  tail_calls ignores <<<'add x0, x0, #100'
  tail_calls reads <<<'cinc x0, x0, eq'
} >tables.s
compile in/program tables.s <<'END'
#include <stdio.h>
long ignores(int, int), reads(int, int);
int main(void) {
  for (int i = 0; i < 10; i++)
    printf("%ld\n", ignores(1, i));
  printf("%ld %ld\n", reads(1, 1), reads(1, 2));
}
END
all_modes program
expect_equal "$(tail -n 1 after.out)" '42 41'
expect_trace optimized/program '.dispatches == 12 and .through_clones == 10'
