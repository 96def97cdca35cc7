#!/bin/bash
# Code that has no unwind record or symbol may read and patch the functions that have one.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
ARCH=x86_64
need x86_64-linux-gnu-gcc

cat >listed.c <<'C'
#include "subjects.h"
LEAF(kept_patched)
LEAF(kept_read)
LEAF(kept_returned)
LEAF(kept_in_template)
SPACER(after_kept)
LEAF(moved_called)
unsigned char *chosen;
APART long moved_peek(volatile long *cell) { return *cell; }
APART long moved_sum(long *cell) { long sum = 0; for (int i = 0; i < 99; i++) sum += moved_peek(cell); return sum; }
APART void choose(void) { chosen = (unsigned char *)kept_read; }
C
cat >unlisted.c <<'C'
#include "subjects.h"
#include <signal.h>
long kept_patched(long), kept_returned(long), kept_in_template(long), moved_called(long), (*volatile pointer)(long);
long moved_sum(long *);
struct named { void *function; char name[256]; };
APART unsigned char *get(void) { return (unsigned char *)kept_returned; }
APART void show(struct named *named) { printf("%s %x\n", named->name, *(unsigned char *)named->function); }
static void return_for_leaf(int number, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  registers[REG_RIP] = *(greg_t *)registers[REG_RSP];
  registers[REG_RSP] += 8;
  registers[REG_RAX] = -1;
}
extern unsigned char *chosen;
void choose(void);
int main(void) {
  printf("%ld\n", kept_patched(9));
  mprotect(HIDDEN_PAGE_OF(kept_patched), 8192, OPEN);
  memcpy(kept_patched, "\xb8\7\0\0\0\xc3", 6); // mov $7, %eax; ret
  choose();
  pointer = moved_called;
  printf("%ld %x %ld\n", kept_patched(9), *chosen, pointer(9));
  struct named named = {kept_in_template, "a local copy of a constant"};
  show(&named);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = return_for_leaf, .sa_flags = SA_SIGINFO}, NULL);
  printf("%x %ld\n", *get(), moved_sum(NULL));
}
C
tool gcc -O2 -fno-builtin -fno-asynchronous-unwind-tables -w -I"$HERE" -c unlisted.c
build listed.c gcc -O2 unlisted.o
build listed.c gcc -O2 unlisted.o -no-pie
check_modes
expect_report optimize '[.images[].warnings[] | select(test("nothing is inlined"))] | length == 2'
expect_report shuffle '[.images[].warnings[]?] == []'
