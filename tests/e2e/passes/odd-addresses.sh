#!/bin/bash
# Addresses of functions keep their meaning when they are formed or used in unusual ways.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

# check NAME EXPECTED FLAG... <SOURCE
check() {
  compile "$1/program" "${CPPFLAGS[@]}" "${@:3}"
  expect_equal "$("$1/program")" "$2" "the original's output for $1"
  rewrite "$1" "$1-out" shuffle
  expect_equal "$("$1-out/program")" "$2" "the output for $1"
}

cat >table.h <<'C'
#include <stdint.h>
#include <stdio.h>
#define F(name, factor) __attribute__((noinline ATTRIBUTES)) int name(int x) { return x * factor + factor; }
F(a, 3) F(b, 5) F(c, 7) F(d, 11) F(e, 13)
int (*volatile table[])(int) = {a, b, c, d, e};
C
CPPFLAGS+=(-I.)

check large-model "1 10" -DATTRIBUTES= -mcmodel=large -fPIE -pie <<'C'
#include "table.h"
int main(void) { printf("%d %d\n", table[1] == b, table[1](1)); }
C

compile no-fde.o -c -fno-pie -fno-asynchronous-unwind-tables <<<'int c(int); int is_c(void *p) { return p == c; }'
check no-fde "1 14" -DATTRIBUTES= -fno-pie -no-pie -s no-fde.o <<'C'
#include "table.h"
int is_c(void *);
int main(void) { printf("%d %d\n", is_c(table[2]), table[2](1)); }
C

check tag-bits 0 '-DATTRIBUTES=,aligned(64)' <<'C'
#include "table.h"
int main(void) {
  uintptr_t bits = 0;
  for (int i = 0; i < 5; i++) bits |= (uintptr_t)table[i];
  printf("%d\n", (int)(bits % 64));
}
C

check section-bounds "1 1" '-DATTRIBUTES=,section("hooks")' <<'C'
#include "table.h"
extern char __start_hooks[], __stop_hooks[];
int main(void) {
  char *pointer = (char *)table[2];
  printf("%d %d\n", __stop_hooks - __start_hooks < 256u, pointer > __start_hooks && pointer < __stop_hooks);
}
C

check label-offset "1 2 3" <<'C'
#include <stdio.h>
__attribute__((noipa)) long pass(long value) { return value; }
static const int *offsets;
__attribute__((noipa)) long jump(unsigned long i) {
  static const int table[] = {&&one - &&one, &&two - &&one, &&three - &&one};
  offsets = table;
  long offset = table[i];
  goto *(&&one + offset);
one: return pass(offset) - offsets[0] + 1;
two: return pass(offset) - offsets[1] + 2;
three: return pass(offset) - offsets[2] + 3;
}
int main(void) { printf("%ld %ld %ld\n", jump(0), jump(1), jump(2)); }
C

# C libraries cancel a blocked thread only if its program counter lies between two such labels.
check interrupted-range 1 -D_GNU_SOURCE <<'C'
#include "probe.h"
#include <signal.h>
#include <ucontext.h>
FUNCTION(blocking, "endbr64\nrange_start: int3\nrange_end: ret");
extern char range_start[] __attribute__((visibility("hidden"))), range_end[] __attribute__((visibility("hidden")));
void blocking(void);
static void on_trap(int signal, siginfo_t *info, void *context) {
  char *pc = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  printf("%d\n", pc >= range_start && pc <= range_end);
}
int main(void) {
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, 0);
  blocking();
}
C
expect_equal "$(skip_reason interrupted-range interrupted-range-out blocking)" instruction-named
