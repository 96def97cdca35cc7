#!/bin/bash
# A system call may change the stack, as clone does in the child, so it is never inlined.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

compile in/program "${CPPFLAGS[@]}" -s <<'C'
#include "probe.h"
#include <sys/wait.h>
// The child exits with the status on top of its stack.
FUNCTION(spawn, "mov $56, %eax\n syscall\n test %eax, %eax\n jz 1f\n ret\n"
                "1: pop %rdi\n mov $60, %eax\n syscall\n hlt");
int spawn(long flags, long *stack);
int main(void) {
  static long stack[64] = {[32] = 42};
  int status = 0;
  waitpid(spawn(SIGCHLD, stack + 32), &status, 0);
  printf("%d\n", WEXITSTATUS(status));
}
C
optimize in out 'eager: true'
expect_equal "$(out/program)" 42
