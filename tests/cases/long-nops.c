// arch: x86_64 aarch64
// must-move: idle
// More nops in a row than the verifier follows.
#include <stdio.h>
__attribute__((noipa)) int idle(int x) { __asm__ volatile(".rept 9000\nnop\n.endr"); return x + 1; }
int main(void) { int sum = 0; for (int i = 0; i < 1000; i++) sum = idle(sum); printf("%d\n", sum); }
