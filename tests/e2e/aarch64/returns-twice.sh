#!/bin/bash
# A function like setjmp returns again by `br x30`, which BTI lets land only on the caller's `bti j`.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

{
  # Its two ways out cannot both fall into what follows an inlined call.
  function_of mark <<<'bti c; cbz w1, 1f; mov w1, #1; b save_odd; 1: mov w1, #2; b save_even'
  for name in save_odd save_even; do
    function_of $name <<<'stp x29, x30, [x0]; mov x2, sp; str x2, [x0, #16]; mov w0, #0; ret'
  done
  function_of go_back <<<'bti c; ldp x29, x30, [x0]; ldr x2, [x0, #16]; mov sp, x2; mov w0, #1; br x30'
} >jumps.s
compile in/program -s -static -nostdlib -mbranch-protection=standard <<'END'
__asm__(".include \"jumps.s\"");
__attribute__((returns_twice)) int mark(long *state, int is_odd);
__attribute__((noreturn)) void go_back(long *state);
long state[3];
__attribute__((noipa)) void jump_once(int round) {
  if (!mark(state, round & 1))
    go_back(state);
}
void _start(void) {
  for (int round = 0; round < 200000; round++)
    jump_once(round);
  register const char *text __asm__("x1") = "done\n";
  __asm__ volatile("mov x0, #1; mov x2, #5; mov x8, #64; svc #0" : : "r"(text));
  __asm__ volatile("mov x0, #0; mov x8, #93; svc #0");
}
END
readelf -n in/program | grep -q BTI || fail 'the program does not enforce BTI'
all_modes program
