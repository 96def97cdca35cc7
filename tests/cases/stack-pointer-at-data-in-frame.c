// arch: x86_64 aarch64
// must-move: add_all
// As in stack-pointer-at-data.c, but with the frame pointer and the call of compiled code.
#include <stdio.h>

#ifdef __x86_64__
#define LOOP "xor %eax, %eax\n 1: adc (%rsp), %rax\n lea 8(%rsp), %rsp\n dec %rsi\n jnz 1b\n"
#define BODY                                                                                       \
  "push %rbp\n .cfi_def_cfa_offset 16\n .cfi_offset 6, -16\n"                                      \
  "mov %rsp, %rbp\n .cfi_def_cfa_register 6\n call rest\n mov %rdi, %rsp\n" LOOP                   \
  "leave\n .cfi_def_cfa 7, 8\n ret\n"
#define EXCHANGING "xchg %rdi, %rsp\n" LOOP "xchg %rdi, %rsp\n ret\n"
#else
#define BODY                                                                                       \
  "stp x29, x30, [sp, -16]!\n .cfi_def_cfa_offset 16\n .cfi_offset 29, -16\n"                      \
  ".cfi_offset 30, -8\n mov x29, sp\n .cfi_def_cfa_register 29\n bl rest\n"                        \
  "mov sp, x0\n mov x0, 0\n"                                                                       \
  "1: ldr x3, [sp]\n add x0, x0, x3\n ldr x3, [sp, 8]\n add x0, x0, x3\n add sp, sp, 16\n"         \
  "subs x1, x1, 2\n b.ne 1b\n mov sp, x29\n ldp x29, x30, [sp], 16\n .cfi_def_cfa 31, 0\n"         \
  ".cfi_restore 29\n .cfi_restore 30\n ret\n"
#define EXCHANGING BODY
#endif
#define FUNCTION(name, body)                                                                       \
  __asm__(".text\n.p2align 4\n.globl " name "\n.type " name ", %function\n" name                   \
          ": .cfi_startproc\n" body ".cfi_endproc\n.size " name ", . - " name)
FUNCTION("rest", "ret\n");
FUNCTION("add_all", BODY);
FUNCTION("add_again", EXCHANGING);
long add_all(long *numbers, long count), add_again(long *numbers, long count);

static long numbers[400] __attribute__((aligned(16)));

int main(void) {
  for (int i = 0; i < 400; i++)
    numbers[i] = i;
  long first = add_all(numbers + 100, 300);
  long second = add_again(numbers + 200, 200);
  printf("%ld %ld %ld\n", first, second, add_all(numbers, 400));
}
