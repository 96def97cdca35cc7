#!/bin/bash
# The scan gives up on a table before its last entry, which leads into the patch of another
# function. The verifier sees that in the clone.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

compile in/program -s <<'C'
#include <stdio.h>
__asm__(".text\npick: .cfi_startproc\n cmp $21, %rsi\n ja 1f\n"
        "lea 4f(%rip), %rdx\n movslq (%rdx,%rsi,4), %rax\n add %rdx, %rax\n jmp *%rax\n"
        "1: xor %eax, %eax\n ret\n.cfi_endproc\n"
        "elsewhere: .cfi_startproc\n.rept 64\n ret\n.endr\n.cfi_endproc\n"
        "twice: .cfi_startproc\n add %rdi, %rdi\n2: lea 7(%rdi,%rdi,2), %rax\n ret\n.cfi_endproc\n"
        ".section .rodata\n.p2align 2\n4: .long 1b - 4b\n"
        "n = 40\n.rept 20\n.long elsewhere + n - 4b\n n = n + 1\n.endr\n.long 2b - 4b\n.text");
__attribute__((visibility("hidden"))) long pick(long value, long way), twice(long value);
int main(void) { printf("%ld %ld\n", pick(5, 21), twice(5)); }
C
rewrite in out shuffle
expect_report out '[.images[0].skips[].reason] == ["not-verified"]'
expect_equal "$(run out/program)" '22 37'
