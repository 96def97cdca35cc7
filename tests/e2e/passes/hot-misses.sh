#!/bin/bash
# A guess that is often wrong is still verified, wherever in a cache line its reload falls.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

compile in/program "${CPPFLAGS[@]}" -s -pie -fpie <<'C'
#include "probe.h"
FUNCTION(usual, "lea 1(%rdi), %rax\n ret");
FUNCTION(seldom, "lea 2(%rdi), %rax\n ret");
long usual(long), seldom(long), (*pointer)(long);
#define LENGTHS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define DEFINE(n) long caller##n(long); \
  FUNCTION(caller##n, "push %rbx\n.cfi_def_cfa_offset 16\n.rept " #n "\n add $1, %rdi\n.endr\n" \
           "call *pointer(%rip)\n pop %rbx\n.cfi_def_cfa_offset 8\n ret");
LENGTHS(DEFINE)
int main(void) {
  long sum = 0;
  for (long i = 0; i < 320000; i++) {
    pointer = i % 8 ? usual : seldom;
#define CALL(n) sum += caller##n(i);
    LENGTHS(CALL)
  }
  printf("%ld\n", sum);
}
C
optimize in out
expect_report out '.images[0].figures.inlined_calls >= 16 * 280000'
same_behaviour in/program out/program
