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

check template 42 <<'C'
#include "probe.h"
#include <string.h>
#include <sys/mman.h>
FUNCTION(template, "mov $42, %eax\n ret\ntemplate_end:");
extern char template[] __attribute__((visibility("hidden"))), template_end[] __attribute__((visibility("hidden")));
int main(void) {
  void *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  printf("%d\n", ((int (*)(void))memcpy(code, template, template_end - template))());
}
C

check offsets-from-start "11 22" <<'C'
#include "probe.h"
FUNCTION(pick, "lea pick(%rip), %rdx\n lea 3f(%rip), %rcx\n and $1, %edi\n movslq (%rcx,%rdi,4), %rax\n"
         "add %rdx, %rax\n jmp *%rax\n1: mov $11, %eax\n ret\n2: mov $22, %eax\n ret\n"
         ".pushsection .rodata\n.balign 4\n3: .long 1b-pick, 2b-pick\n.popsection");
int pick(int);
int main(void) { printf("%d %d\n", pick(0), pick(1)); }
C

check row-of-stubs 8 <<'C'
#include "probe.h"
FUNCTION(row, "jmp in_copy\n.balign 8\nsecond: jmp *%rdi");
extern char row[], second[] __attribute__((visibility("hidden")));
char *volatile stubs[] = {row, 0, second};
int main(void) { printf("%d\n", (int)(stubs[2] - stubs[0])); }
C

check label-sum "11 22 33" -O0 <<'C'
#include <stdio.h>
int jump(int i) {
  static void *const labels[] = {&&one, &&two};
  static const int offsets[] = {0, &&two - &&one, &&three - &&one};
  void *label = (char *)labels[0] + offsets[i];
  goto *label;
one: return 11;
two: return 22;
three: return 33;
}
int main(void) { printf("%d %d %d\n", jump(0), jump(1), jump(2)); }
C

check label-across-call 1 -fno-pie -no-pie <<'C'
#include <stdio.h>
int calls;
void *kept;
static __attribute__((noinline)) void count(void) { calls++; }
__attribute__((noipa)) int jump(unsigned long i) {
  static void *const labels[] = {&&one, &&two, &&three};
  void *label = labels[i];
  goto *label;
one: count(); return label == kept;
two: count(); kept = label; return 5;
three: kept = &&one; return 9;
}
int main(void) { jump(2), printf("%d\n", jump(0)); }
C

compile_cxx in-handler/program -fno-pie -no-pie <<'C'
#include <cstdio>
void *kept;
__attribute__((noipa)) void raise() { throw 1; }
__attribute__((noipa)) int jump(unsigned long i) {
  static void *const labels[] = {&&one, &&two, &&three};
  void *label = labels[i];
  goto *label;
one: try { raise(); } catch (...) { return label == kept; } return 7;
two: return 5;
three: kept = &&one; return 9;
}
int main() { jump(2), std::printf("%d\n", jump(0)); }
C
rewrite in-handler in-handler-out shuffle
expect_equal "$(in-handler-out/program)" 1 "a label's identity in a handler"

# A frameless split-off part looks like a function, and the table's last entries are its first bytes.
check cases-in-part "28 29 30 10" -s <<'C'
#include "probe.h"
#define NUMBERS "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19"
FUNCTION(pick, "cmp $19, %edi\n jbe 1f\n jmp part\n1: lea cases(%rip), %rdx\n mov %edi, %edi\n"
         "movslq (%rdx,%rdi,4), %rax\n add %rdx, %rax\n jmp *%rax");
FUNCTION(part, "mov %esi, %eax\n ret\n.irp n," NUMBERS "\n.Lcase\\n: lea 20-\\n(%rsi), %eax\n ret\n.endr\n"
         ".pushsection .rodata\n.balign 4\ncases: .irp n," NUMBERS "\n.long .Lcase0+4*(19-\\n)-cases\n.endr\n.popsection");
int pick(int, int);
int main(void) { printf("%d %d %d %d\n", pick(17, 10), pick(18, 10), pick(19, 10), pick(20, 10)); }
C
