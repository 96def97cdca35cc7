#!/bin/bash
# No copy puts a 64-bit multiply-accumulate straight after a load or store, which a Cortex-A53 may
# get wrong, unless the original did.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

{
  # As the compiler writes it. Nops are otherwise dropped.
  function_of padded <<'END'
  ldr x1, [sp]
  nop
  madd x0, x0, x0, x0
  ret
END
  # The jump goes when the blocks are laid out, and a counter ends with a store or a pop.
  function_of joined <<'END'
  ldr x1, [sp]
  b 2f
1:umaddl x0, w0, w0, x0
  ret
2:msub x0, x0, x0, x0
  tbz x0, #1, 1b
  smaddl x0, w0, w0, x0
  ret
END
  # The linker moves this one to a veneer.
  function_of exposed <<'END'
  ldr x1, [sp]
  smsubl x0, w0, w0, x0
  ret
END
} >products.s
cat >main.c <<'END'
#include <stdio.h>
long padded(long), joined(long), exposed(long);
int main(void) {
  for (long i = 0; i < 8; i++)
    printf("%ld %ld %ld\n", padded(i), joined(i), exposed(i));
}
END
compile in/program products.s -s -Wl,--fix-cortex-a53-835769 <main.c
compile in/unmended products.s -mno-fix-cortex-a53-835769 <main.c

sequences() { grep -A1 -E ':\s+(ld|st)' | grep -cE 'madd|msub' || true; }
all_modes program unmended
for output in shuffled instrumented optimized; do
  expect_equal "$(copies "$output/program" | sequences)" 0 "the number of sequences when $output"
  expect_equal "$(copies "$output/program" | grep -c smsubl)" 1 "the copies of the veneer when $output"
done
expect_equal "$(copies optimized/unmended | sequences)" 1 'the number of sequences that were there before'
