// arch: x86_64
// flags: -no-pie
// must-move: main
// Tables of several forms lead to the second instruction of a function.
#include <stdio.h>

// A loop over bytecodes: 0 adds, 1 does nothing and 2 ends.
#define LOOP(name, dispatch, table)                                                                \
  __asm__(".text\n.p2align 4\n.type " #name ", @function\n" #name ": .cfi_startproc\n"             \
          "  xor %eax, %eax\n"                                                                     \
          "1: movzbl (%rdi), %ecx\n inc %rdi\n" dispatch "\n"                                      \
          "2: add $3, %rax\n movzbl (%rdi), %ecx\n inc %rdi\n" dispatch "\n"                       \
          "3: ret\n.cfi_endproc\n.size " #name ", . - " #name "\n"                                 \
          ".section .rodata\n.p2align 3\n" table "\n.text");                                       \
  long name(const char *bytecodes);

LOOP(from_entry,
     "lea 4f(%rip), %rdx; lea (%rdx,%rcx,4), %rdx; movslq (%rdx), %rcx; add %rdx, %rcx; jmp *%rcx",
     "4: .long 2b - ., 1b - ., 3b - .")
LOOP(halves, "lea 4f(%rip), %rdx; movswq (%rdx,%rcx,2), %rcx; add %rdx, %rcx; jmp *%rcx",
     "4: .short 2b - 4b, 1b - 4b, 3b - 4b")
LOOP(narrow, "mov 4f(,%rcx,4), %ecx; jmp *%rcx", "4: .long 2b, 1b, 3b")
LOOP(unaligned, "jmp *4f(,%rcx,8)", ".byte 0\n4: .quad 2b, 1b, 3b")

// One function's table leads into another.
__asm__(".text\n.type pick, @function\npick: .cfi_startproc\n"
        "  cmp $2, %rsi\n ja 2f\n"
        "  lea 4f(%rip), %rdx\n movslq (%rdx,%rsi,4), %rax\n add %rdx, %rax\n jmp *%rax\n"
        "1: lea 1(%rdi), %rax\n ret\n"
        "2: xor %eax, %eax\n ret\n.cfi_endproc\n.size pick, . - pick\n"
        ".p2align 4\n.type twice, @function\ntwice: .cfi_startproc\n"
        "  add %rdi, %rdi\n"
        "3: lea 7(%rdi,%rdi,2), %rax\n test $1, %dil\n jz 5f\n inc %rax\n"
        "5: ret\n.cfi_endproc\n.size twice, . - twice\n"
        ".section .rodata\n.p2align 2\n4: .long 1b - 4b, 3b - 4b, 2b - 4b\n.text");
long pick(long value, long way), twice(long value);

long (*volatile loops[])(const char *) = {from_entry, halves, narrow, unaligned};

int main(void) {
  long sum = 0;
  for (int i = 0; i < 30000; i++)
    sum += loops[i % 4](i % 3 ? "\0\1\0\2" : "\0\0\1\1\0\2") + pick(i, i % 3) + twice(i);
  printf("%ld\n", sum);
}
