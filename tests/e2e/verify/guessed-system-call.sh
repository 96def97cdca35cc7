#!/bin/bash
# A guess changes the flags, which is harmless before a callee that soon makes a system call.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$TESTS/e2e/passes/passes.bash"

compile in/program -I"$TESTS/e2e/passes" -w -s <<'C'
#include "probe.h"
FUNCTION(close_first, "mov $3, %eax\n syscall\n ret");
FUNCTION(close_second, "mov %esi, %edi\n jmp close_first");
int close_second(int, int);
int (*volatile pointer)(int, int) = close_second;
int main(void) {
  int sum = 0;
  for (int i = 0; i < 99; i++) sum += pointer(0, -1);
  printf("%d\n", sum);
}
C
optimize in out 'eager: true'
same_behaviour in/program out/program

# Nor does a string operation mind, in a case that is guessed.
compile string/program -I"$TESTS/e2e/passes" -w -s <<'C'
#include "probe.h"
FUNCTION(copy, "and $1, %edx\n lea table(%rip), %rcx\n movslq (%rcx,%rdx,4), %rax\n add %rcx, %rax\n jmp *%rax\n"
         "1: mov $3, %ecx\n rep movsb\n2: xor %eax, %eax\n ret\n"
         ".pushsection .rodata\n.balign 4\ntable: .long 1b - table, 2b - table\n.popsection");
int copy(char *, const char *, int);
int main(void) {
  char text[4] = "";
  for (int i = 0; i < 99; i++) copy(text, "abc", i == 50);
  puts(text);
}
C
optimize string string-out 'eager: true'
same_behaviour string/program string-out/program
