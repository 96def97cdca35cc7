// arch: x86_64 aarch64
// must-move: add_all
// A register holds an address on the stack before a call, and one of data after it.
#include <stdio.h>

#ifdef __x86_64__
#define BODY                                                                                       \
  "push %rbp\n .cfi_def_cfa_offset 16\n .cfi_offset 6, -16\n"                                      \
  "mov %rsp, %rbp\n .cfi_def_cfa_register 6\n sub $16, %rsp\n"                                     \
  "lea -8(%rbp), %rax\n mov %rax, %rdi\n call fetch\n mov -8(%rbp), %rsi\n mov %rax, %rsp\n"       \
  "xor %eax, %eax\n 1: adc (%rsp), %rax\n lea 8(%rsp), %rsp\n dec %rsi\n jnz 1b\n"                 \
  "leave\n .cfi_def_cfa 7, 8\n ret\n"
#else
#define BODY                                                                                       \
  "stp x29, x30, [sp, -32]!\n .cfi_def_cfa_offset 32\n .cfi_offset 29, -32\n"                      \
  ".cfi_offset 30, -24\n mov x29, sp\n .cfi_def_cfa_register 29\n"                                 \
  "add x0, sp, 16\n bl fetch\n ldr x1, [sp, 16]\n mov sp, x0\n mov x0, 0\n"                        \
  "1: ldr x3, [sp]\n add x0, x0, x3\n ldr x3, [sp, 8]\n add x0, x0, x3\n add sp, sp, 16\n"         \
  "subs x1, x1, 2\n b.ne 1b\n mov sp, x29\n ldp x29, x30, [sp], 32\n .cfi_def_cfa 31, 0\n"         \
  ".cfi_restore 29\n .cfi_restore 30\n ret\n"
#endif
__asm__(".text\n.p2align 4\n.globl add_all\n.type add_all, %function\n"
        "add_all: .cfi_startproc\n" BODY ".cfi_endproc\n.size add_all, . - add_all");
long add_all(void);

static long numbers[400] __attribute__((aligned(16)));

long *fetch(long *count) {
  *count = 300;
  return numbers + 100;
}

int main(void) {
  for (int i = 0; i < 400; i++)
    numbers[i] = i;
  long first = add_all();
  printf("%ld %ld\n", first, add_all());
}
