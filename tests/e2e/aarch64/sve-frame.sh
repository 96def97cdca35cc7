#!/bin/bash
# A frame whose size depends on the vector length stays unwindable where counters save registers.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

# The CFA is sp + 16 + 8 * VG. All registers stay live, so each counter has to push.
function_of scalable >frame.s <<'END'
  .arch armv8.2-a+sve
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset 29, -16
  .cfi_offset 30, -8
  addvl sp, sp, #-1
  .cfi_escape 0x0f, 8, 0x8f, 16, 0x92, 46, 0, 0x38, 0x1e, 0x22
  index z0.d, x0, #1
  str z0, [sp]
  tbz x0, #0, 1f
  blr x1
  b 2f
1:blr x2
2:ldr z0, [sp]
  ptrue p0.d
  uaddv d0, p0, z0.d
  fmov x0, d0
  addvl sp, sp, #1
  .cfi_def_cfa 31, 16
  ldp x29, x30, [sp], #16
  .cfi_def_cfa_offset 0
  .cfi_restore 29
  .cfi_restore 30
  ret
END
compile_cxx in/program frame.s <<'END'
#include <cstdio>
extern "C" long scalable(long, void (*)(long), void (*)(long));
static void odd(long x) { if (x % 3 == 0) throw x; }
static void even(long) {}
int main() {
  for (long i = 0; i < 12; i++)
    try { printf("%ld\n", scalable(i, odd, even)); } catch (long thrown) { printf("%ld!\n", thrown); }
}
END
[ "$(uname -m)" != aarch64 ] || grep -qw sve /proc/cpuinfo || skip 'the processor lacks SVE'
all_modes program
tool readelf --debug-dump=frames instrumented/program >frames
expect_text frames 'DW_OP_breg31 (sp): 32; DW_OP_bregx: 46'
