// arch: x86_64
// must-move: main
// As clang's large code model does, a switch names its table by the distance from the GOT. Two
// short cases start its split-off part.
#include <stdio.h>

__asm__(".text\n.type step, @function\nstep: .cfi_startproc\n"
        "0: lea 0b(%rip), %rdx\n movabs $_GLOBAL_OFFSET_TABLE_ - 0b, %rcx\n add %rcx, %rdx\n"
        "  mov %rdi, %rax\n cmp $2, %rsi\n jbe 1f\n jmp step.cold\n"
        "1: movabs $cases@GOTOFF, %rcx\n add %rdx, %rcx\n add (%rcx,%rsi,8), %rcx\n jmp *%rcx\n"
        "2: inc %rax\n ret\n.cfi_endproc\n.size step, . - step\n"
        ".type step.cold, @function\nstep.cold: .cfi_startproc\n"
        "  neg %rax\n ret\n"
        "3: not %rax\n ret\n.cfi_endproc\n.size step.cold, . - step.cold\n"
        ".section .rodata\n.p2align 3\ncases: .quad step.cold - cases, 3b - cases, 2b - cases\n"
        ".text");
long step(long value, long operation);
long (*volatile pointer)(long, long) = step;

int main(void) {
  long sum = 0;
  for (long i = 0; i < 900; i++)
    sum += pointer(i, i % 4);
  printf("%ld\n", sum);
}
