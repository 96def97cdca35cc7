#!/bin/bash
# No adrp of a copy starts the sequence that a Cortex-A53 gets wrong at the end of a page.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

for i in $(seq 600); do
  function_of "get$i" <<END
  .rept $((i % 5))
  add x0, x0, #1
  .endr
  .rept 5
  adrp x1, value
  ldr x3, [sp]
  ldr x2, [x1, :lo12:value]
  add x0, x0, x2
  .endr
  ret
END
done >many.s
{
  echo '#include <stdio.h>'
  echo 'long value = 3;'
  echo 'int main(void) { long sum = 0;'
  for i in $(seq 600); do echo "long get$i(long); sum = get$i(sum);"; done
  printf '%s\n' 'printf("%ld\n", sum); }'
} >main.c
# The data is out of reach of adr, so the linker mends the input with veneers that branch back in.
compile in/program many.s -Wl,--fix-cortex-a53-843419,-Tdata=0x1000000 <main.c
tool nm in/program | grep e843419 >veneers || fail 'the linker made no veneer'
tool strip in/program
compile unmended many.s -mno-fix-cortex-a53-843419 <main.c

sequences() { grep -A2 -E 'ff[8c]:\s+adrp\s+x1,' | grep -cE 'ldr\s+x2, \[x1' || true; }
(($(tool objdump -d --no-show-raw-insn unmended | sequences) > 0)) || fail 'the program tempts no erratum'
all_modes program
for output in shuffled instrumented optimized; do
  expect_equal "$(copies "$output/program" | sequences)" 0 "the number of sequences when $output"
done
# The copies have the veneers' instructions back, so that no call ends in old code.
expect_equal "$(copies optimized/program | grep -cE 'ldr\s+x2, \[x1')" 3000 'the number of loads in copies'
