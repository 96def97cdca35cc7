#!/bin/bash
# Jump tables in one function cost linear time. Were each read on through those that follow it,
# this would be 75 billion reads. The last table, which leads to where a patch would lie, still counts.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

awk -v count=600000 'BEGIN {
  print ".text\n.globl choose\n.type choose, @function\nchoose: .cfi_startproc"
  print "test %edi, %edi\n jns 1f\n.Learly: mov $7, %eax\n ret"
  print "1: lea .Llast(%rip), %rdx\n movslq (%rdx,%rdi,4), %rax\n add %rdx, %rax\n xchg %rax, %rcx\n jmp *%rcx"
  for (i = 0; i < count; i++) print "lea .Lt" i "(%rip), %rdx\n.Lc" i ":"
  print "mov $9, %eax\n ret\n.cfi_endproc\n.section .rodata\n.balign 4"
  for (i = 0; i < count; i++) print ".Lt" i ": .long .Lc" i " - .Lt" i
  print ".Llast: .long .Learly - .Llast, .Lc0 - .Llast\n.section .note.GNU-stack, \"\", @progbits"
}' >choose.s
compile in/program choose.s <<'C'
#include <stdio.h>
int choose(long);
int main(void) { printf("%d %d\n", choose(0), choose(1)); }
C
rewrite in out shuffle
expect_report out '.images[0].functions.skipped == 0'
same_behaviour in/program out/program
expect_equal "$(cat after.out)" "7 9"
