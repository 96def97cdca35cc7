#!/bin/bash
# What analysis cannot prove of a jump table is checked as the copy runs, or left to the original.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

compile in/program "${CPPFLAGS[@]}" <<'C'
#include "probe.h"
// Each case returns ten times its number, plus one if it runs in the copy.
#define CASE(label, number) #label ": call in_copy\n add $" #number "0, %eax\n pop %rcx\n ret\n"
#define JUMP(table, index) "movslq (%" #table ",%" #index ",4), %rax\n add %" #table ", %rax\n jmp *%rax\n"
#define TABLE(section, entries) ".pushsection " section "\n.balign 4\n" entries "\n.popsection\n"

// Another object seems to start in the middle of the table.
FUNCTION(cut_short, "push %rcx\n lea .Lmiddle(%rip), %rcx\n lea .La(%rip), %rdx\n" JUMP(rdx, rdi)
         CASE(1, 1) CASE(2, 2) CASE(3, 3) TABLE(".rodata", ".La: .long 1b-.La, 2b-.La\n.Lmiddle: .long 3b-.La"));
// One dispatch serves two tables, and leaves no register for a guard.
FUNCTION(two_tables, "push %rcx\n lea .Lb(%rip), %rdx\n test %esi, %esi\n jz 9f\n lea .Lc(%rip), %rdx\n"
         "9: mov %edi, %eax\n and $1, %eax\n" JUMP(rdx, rax) CASE(1, 1) CASE(2, 2) CASE(3, 3) CASE(4, 4)
         TABLE(".rodata", ".Lb: .long 1b-.Lb, 2b-.Lb\n.Lc: .long 3b-.Lc, 4b-.Lc"));
// The comparison sees only the low byte of the index.
FUNCTION(narrow, "push %rcx\n lea .Ld(%rip), %rdx\n cmp $0, %dil\n ja 1f\n" JUMP(rdx, rdi) CASE(1, 1) CASE(2, 2)
         TABLE(".rodata", ".Ld: .rept 256\n.long 1b-.Ld\n.endr\n.long 2b-.Ld"));
FUNCTION(writable, "push %rcx\n lea entries(%rip), %rdx\n and $1, %edi\n" JUMP(rdx, rdi) CASE(1, 1) CASE(2, 2)
         TABLE(".data", ".globl entries\nentries: .long 1b-entries, 2b-entries"));
// The target computes from the address that it was reached by.
FUNCTION(observer, "lea .Le(%rip), %rdx\n and $1, %edi\n" JUMP(rdx, rdi)
         "1: xor %eax, %eax\n ret\n2: sub %rdx, %rax\n movslq 4(%rdx), %rdx\n sub %rdx, %rax\n ret\n"
         TABLE(".rodata", ".Le: .long 1b-.Le, 2b-.Le"));
long cut_short(long), two_tables(long, int), narrow(long), writable(long), observer(long);
extern int entries[2];
int main(void) {
  printf("%ld %ld %ld\n", cut_short(0), cut_short(1), cut_short(2));
  long first = two_tables(1, 0), second = two_tables(1, 1);
  printf("%ld %ld %ld\n", first / 10, second / 10, first % 10 + second % 10);
  printf("%ld %ld\n", narrow(0), narrow(256));
  entries[0] = entries[1];
  printf("%ld %ld\n", writable(0), observer(1));
}
C
expect_equal "$(in/program | xargs)" "10 20 30 2 4 0 10 20 20 0" "the original's output"
for mode in shuffle instrument; do
  rewrite in "$mode" "$mode"
  expect_report "$mode" '.images[0].functions.skipped == 0'
  expect_equal "$("$mode/program" | xargs)" "11 21 30 2 4 1 11 20 20 0" "the output after $mode"
done
