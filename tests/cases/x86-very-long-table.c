// arch: x86_64
// must-move: main
// Only the last of 70,000 entries leads to the second instruction of a function.
#include <stdio.h>

__asm__(".text\n.type step, @function\nstep: .cfi_startproc\n"
        "  xor %eax, %eax\n"
        "1: inc %eax\n lea 4f(%rip), %rdx\n movslq (%rdx,%rdi,4), %rcx\n xor %edi, %edi\n"
        "  add %rdx, %rcx\n jmp *%rcx\n"
        "2: ret\n.cfi_endproc\n.size step, . - step\n"
        ".section .rodata\n.p2align 2\n4: .rept 69999\n.long 2b - 4b\n.endr\n.long 1b - 4b\n.text");
int step(long index);
int (*volatile pointer)(long) = step;

int main(void) {
  long sum = 0;
  for (long i = 0; i < 70000; i++)
    sum += pointer(i);
  printf("%ld\n", sum);
}
