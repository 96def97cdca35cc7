#!/bin/bash
# A table's address, base and length may be guessed. Where a guess is wrong, the original takes over.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

{
  # The stack slot holds one table or the other. With the load's registers all in use, the guard
  # must save one of its own.
  function_of two_tables <<'END'
  sub sp, sp, #16
  .cfi_def_cfa_offset 16
  adr x2, forward
  str x2, [sp]
  mov x3, sp
  cbz w0, 1f
  adr x2, backward
  str x2, [x3]
1:mov x17, #100
  mov x16, #1000
  cmp w1, #2
  b.hi 9f
  ldr x0, [sp]
  ldrb w0, [x0, w1, uxtw]
  adr x1, 2f
  add x0, x1, w0, sxtb #2
  br x0
2:add x17, x17, #1
3:add x17, x17, #2
4:add x17, x17, #4
9:add x0, x16, x17
  add sp, sp, #16
  .cfi_def_cfa_offset 0
  ret
  .pushsection .rodata
forward: .byte 0, (3b - 2b) / 4, (4b - 2b) / 4
  .balign 4
backward: .byte (4b - 2b) / 4, (3b - 2b) / 4, 0
  .popsection
END
  # The comparison suggests two entries, but is of another register.
  function_of longer_table <<'END'
  cmp w1, #1
  b.hi 4f
  adr x2, three
  ldrb w0, [x2, w0, uxtw]
  adr x1, 2f
  add x0, x1, w0, sxtb #2
  br x0
2:mov w0, #20
  ret
3:mov w0, #30
  ret
4:mov w0, #40
  ret
  .pushsection .rodata
  .balign 4
three: .byte 0, (3b - 2b) / 4, (4b - 2b) / 4
  .popsection
END
  # As in glibc's printf, the base is reloaded after the entry. Here it may be another label.
  function_of two_bases <<'END'
  sub sp, sp, #16
  .cfi_def_cfa_offset 16
  adr x2, 2f
  str x2, [sp, #8]
  add x3, sp, #8
  add x2, x2, w0, uxtw #2
  cbz w0, 1f
  str x2, [x3]
1:mov x17, #0
  and x0, x1, #1
  adr x1, steps
  ldrsw x1, [x1, x0, lsl #2]
  ldr x0, [sp, #8]
  add x1, x0, x1
  br x1
2:add x17, x17, #1
3:add x17, x17, #2
  add x0, x17, #4
  add sp, sp, #16
  .cfi_def_cfa_offset 0
  ret
  .pushsection .rodata
  .balign 4
steps: .word 0, 3b - 2b
  .popsection
END
  # A case looks at the address that it was entered by.
  function_of sees_target <<'END'
  and w0, w0, #1
  adr x2, two
  ldrh w3, [x2, w0, uxtw #1]
  adr x1, 2f
  add x0, x1, w3, sxth #2
  br x0
2:add x0, x0, #64
3:sub x0, x0, x1
  ret
  .pushsection .rodata
  .balign 4
two: .hword 0, (3b - 2b) / 4
  .popsection
END
} >tables.s
compile in/program tables.s <<'END'
#include <stdio.h>
long two_tables(int, int), two_bases(int, int), longer_table(int, int), sees_target(int);
int main(void) {
  for (int i = 0; i < 3; i++)
    printf("%ld %ld %ld %ld %ld %ld\n", two_tables(0, i), two_tables(1, i), two_bases(0, i), two_bases(1, i),
           longer_table(i, 0), sees_target(i));
}
END
all_modes program
expect_equal "$(head -n 1 after.out)" '1107 1104 7 6 20 64'
# Of 18 dispatches, these meet the other table or base, or the third entry.
expect_trace shuffled/program '.dispatches - .through_clones == 7'
