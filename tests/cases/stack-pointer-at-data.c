// arch: x86_64 aarch64
// must-move: add_all
// The stack pointer walks an array, in a loop that leaves a counter no register and no flags.
#include <stdio.h>

#ifdef __x86_64__
#define BODY                                                                                       \
  "movq %rsp, %xmm0\n mov %rdi, %rsp\n xor %eax, %eax\n"                                           \
  "1: adc (%rsp), %rax\n lea 8(%rsp), %rsp\n dec %rsi\n jnz 1b\n"                                  \
  "movq %xmm0, %rsp\n ret\n"
#else
#define BODY                                                                                       \
  "mov x2, sp\n mov sp, x0\n mov x0, 0\n"                                                          \
  "1: ldr x3, [sp]\n add x0, x0, x3\n ldr x3, [sp, 8]\n add x0, x0, x3\n add sp, sp, 16\n"         \
  "subs x1, x1, 2\n b.ne 1b\n mov sp, x2\n ret\n"
#endif
__asm__(".text\n.globl add_all\n.type add_all, %function\nadd_all: .cfi_startproc\n" BODY
        ".cfi_endproc\n.size add_all, . - add_all");
long add_all(long *numbers, long count);

static long numbers[400] __attribute__((aligned(16)));

int main(void) {
  for (int i = 0; i < 400; i++)
    numbers[i] = i;
  long first = add_all(numbers + 100, 300);
  printf("%ld %ld\n", first, add_all(numbers, 400));
}
