#!/bin/bash
# A computed jump may lead into a function's first bytes, which an entry's patch must then spare.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

cat >program.c <<'C'
#include "probe.h"
#define INTERPRETER(name, declaration, base)                                                       \
  __attribute__((noipa)) int name(const char *code) {                                              \
    static const short offsets[] = {&&add - &&stop, &&triple - &&stop, 0};                         \
    declaration;                                                                                   \
    int result = 0;                                                                                \
  add:                                                                                             \
    result++;                                                                                      \
    goto *(base + offsets[*code++]);                                                               \
  triple:                                                                                          \
    result *= 3;                                                                                   \
    goto *(base + offsets[*code++]);                                                               \
  stop:                                                                                            \
    return result;                                                                                 \
  }
INTERPRETER(from_label, , &&stop)
INTERPRETER(from_variable, static void *volatile stored = &&stop, stored)

// The sum passes through memory, so the jump looks like a tail call.
void *volatile next;
__attribute__((noipa)) int threaded(const char *code) {
  static const short offsets[] = {&&add - &&stop, 0};
  int result = 0;
add:
  result++;
  next = &&stop + offsets[*code++];
  goto *next;
stop:
  return result;
}

// Switches whose second case is the top of their loop.
#define SWITCH(name, entry, load, jump)                                                            \
  FUNCTION(name, "xor %eax, %eax\n1: inc %eax\n movzbl (%rdi), %ecx\n inc %rdi\n"                  \
                 "lea 3f(%rip), %rdx\n" load ", %rcx\n add %rdx, %rcx\n" jump "\n2: ret\n"         \
                 ".section .rodata\n.p2align 3\n3: " entry " 2b-3b, 1b-3b\n.text")
FUNCTION(retpoline, "call 2f\n1: pause\n lfence\n jmp 1b\n2: mov %rcx, (%rsp)\n ret");
SWITCH(through_thunk, ".long", "movslq (%rdx,%rcx,4)", "jmp retpoline");
SWITCH(wide_entries, ".quad", "mov (%rdx,%rcx,8)", "jmp *%rcx");
int through_thunk(const char *), wide_entries(const char *);

int main(void) {
  printf("%d %d %d %d %d\n", threaded("\0\0\1"),
         from_label("\1\0\1\0\2"), from_variable("\1\0\1\0\2"),
         through_thunk("\1\1"), wide_entries("\1\1\1"));
}
C
compile in/movable "${CPPFLAGS[@]}" -Os -fcf-protection=none <program.c
compile in/fixed "${CPPFLAGS[@]}" -Os -fcf-protection=none -fno-pie -no-pie <program.c
compile in/thunks "${CPPFLAGS[@]}" -Os -fcf-protection=none -mindirect-branch=thunk <program.c
rewrite in out shuffle
for program in movable fixed thunks; do
  expect_equal "$(out/$program)" "3 13 13 3 4" "the result of $program"
done
