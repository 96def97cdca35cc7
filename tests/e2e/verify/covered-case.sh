#!/bin/bash
# The scan gives up on a table before its last entry, which leads into the patch of another
# function. The verifier sees that in the clone.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

cat >program.c <<'C'
#include <stdio.h>
#include <stdlib.h>
__asm__(".text\npick: .cfi_startproc\n cmp $" LAST ", %rsi\n ja 1f\n"
        "lea 4f(%rip), %rdx\n movslq (%rdx,%rsi,4), %rax\n add %rdx, %rax\n jmp *%rax\n"
        "1: xor %eax, %eax\n ret\n.cfi_endproc\n"
        "elsewhere: .cfi_startproc\n.rept 64\n ret\n.endr\n.cfi_endproc\n"
        "twice: .cfi_startproc\n add %rdi, %rdi\n2: lea 7(%rdi,%rdi,2), %rax\n ret\n.cfi_endproc\n"
        ".section .rodata\n.p2align 2\n4: .long 1b - 4b\n"
        "n = 40\n.rept " LAST " - 1\n.long elsewhere + n - 4b\n n = n + 1\n.endr\n.long 2b - 4b\n.text");
__attribute__((visibility("hidden"))) long pick(long value, long way), twice(long value);
int main(void) { printf("%ld %ld\n", pick(5, atoi(LAST)), twice(5)); }
C
compile in/program -s -DLAST='"21"' <program.c
rewrite in out shuffle
expect_report out '[.images[0].skips[].reason] == ["not-verified"]'
expect_equal "$(run out/program)" '22 37'

# The scan reads past 16 entries that lead elsewhere, as far as a clone without a bound does.
compile near/program -s -DLAST='"17"' <program.c
rewrite near near-out shuffle
expect_report near-out '.images[0].skips == []'
expect_equal "$(run near-out/program)" '22 37'
