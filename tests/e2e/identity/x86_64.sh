#!/bin/bash
# Pointers stay as they are where a program would notice that they had moved.
# shellcheck source=tests/e2e/identity/common.bash
. "$(dirname "$0")/common.bash"
need clang

for kind in pie no-pie; do
  check "end-of-code-$kind" 1 "-f$kind" "-$kind" <<'C'
#include "table.h"
extern char etext[];
int main(void) { printf("%d\n", (char *)table[2] < etext); }
C

  check "template-in-data-$kind" 42 "-f$kind" "-$kind" <<'C'
#include "probe.h"
#include <string.h>
#include <sys/mman.h>
FUNCTION(template, "mov $42, %eax\n ret\ntemplate_end:");
extern char template[], template_end[];
char *volatile ends[] = {template, template_end};
int main(void) {
  void *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  printf("%d\n", ((int (*)(void))memcpy(code, ends[0], ends[1] - ends[0]))());
}
C
done

check tag-from-linker 1 -fno-pie -no-pie <<'C'
#include "table.h"
volatile uintptr_t tagged;
int main(void) { tagged = (uintptr_t)c + 1, printf("%d\n", (void *)(tagged & ~1UL) == table[2]); }
C

# The numbers are the addresses of a, b and c, among others that lead nowhere in particular.
check numbers-in-a-row 0 -fno-pie -no-pie <<'C'
#include "table.h"
extern char _init[];
char *volatile numbers[] = {_init + 1, _init + 2, _init + 3, _init + 5, (char *)a, (char *)b, (char *)c};
extern char end[];
int main(void) { printf("%d\n", numbers[5] > end); }
C

# Each label but the last two only passes on to another, and could share its place in the copy.
check labels-apart "0 7" <<'C'
#include "probe.h"
FUNCTION(pick, "jmp *(%rdi)\n.irp n,1,2,3,4,5,6,7,8\n.Lpass\\n: nop\n.endr\n.Lseven: mov $7, %eax\n ret\n.Lnone: ret\n"
         ".pushsection .data\n.balign 8\nlabels: .irp n,1,2,3,4,5,6,7,8\n.quad .Lpass\\n\n.endr\n.quad .Lseven, .Lnone\n.popsection");
extern void *labels[10];
int pick(void **);
int main(void) {
  int same = 0;
  for (int i = 1; i < 10; i++) same += labels[i] == labels[i - 1];
  printf("%d %d\n", same, pick(labels));
}
C

CC=clang
check medium-model 100 -mcmodel=medium -fPIC <<'C'
#include <stdio.h>
__attribute__((noinline)) int jump(int i) {
  static void *const labels[] = {&&one, &&two, &&three};
  if (labels[i] == &&two) return 100;
  goto *labels[i];
one: return puts("one");
two: return putchar('2');
three: return i * 7;
}
int main(int count) { printf("%d\n", jump(count)); }
C

# The runtime of control-flow integrity finds the function by name, and all targets lie above it.
check integrity-check 1 -rdynamic <<'C'
#include "probe.h"
#include <dlfcn.h>
FUNCTION(__cfi_check, "mov $1, %eax\n ret");
int main(void) { printf("%d\n", !is_copy(dlsym(0, "__cfi_check"))); }
C
