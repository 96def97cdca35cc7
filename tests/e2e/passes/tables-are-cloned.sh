#!/bin/bash
# Compilers' switches and computed gotos keep control in the copy.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

cat >source.c <<'C'
#include "probe.h"
#define CASES(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6)
#define CASE(n) case n: copies += in_copy(); sum = sum * (n + 2) + n; break;
#define LABEL(n) label##n: copies += in_copy(); sum = sum * (n + 2) + n; goto *labels[*++code];
#define ADDRESS(n) &&label##n,
static const unsigned char code[] = {0, 1, 2, 3, 4, 5, 6, 3, 7};
static int copies;
__attribute__((noinline)) unsigned by_switch(const unsigned char *code, unsigned sum) {
  for (;; code++) switch (*code) { CASES(CASE) default: return sum; }
}
__attribute__((noinline)) unsigned unchecked(const unsigned char *code, unsigned sum) {
  for (;; code++) switch (*code) { CASES(CASE) case 7: return sum; default: __builtin_unreachable(); }
}
__attribute__((noinline)) unsigned by_goto(const unsigned char *code, unsigned sum) {
  static void *const labels[] = {CASES(ADDRESS) &&done};
  goto *labels[*code];
  CASES(LABEL)
done:
  return sum;
}
const unsigned char *volatile start = code;
int main(void) {
  unsigned sum = by_goto(start, unchecked(start, by_switch(start, 1)));
  printf("%u %d\n", sum, copies);
}
C
for build in "gcc -pie -fPIE" "gcc -no-pie -fno-PIE" "clang -pie -fPIE" "clang -no-pie -fno-PIE"; do
  rm -rf in out* && mkdir in
  $build -O2 "${CPPFLAGS[@]}" -s -o in/program source.c
  read -r sum _ < <(in/program)
  rewrite in out shuffle
  expect_equal "$(out/program)" "$sum 24" "the sum and the cases run in copies, with $build"
done
rewrite in uncloned shuffle 0 'options: {clone_jump_tables: false}'
expect_equal "$(uncloned/program)" "$sum 0" "the same without clones"

# Each of 200 dispatches finds its table in a register that was set once, at the start.
compile large/program "${CPPFLAGS[@]}" -no-pie -fno-pie <<'C'
#include "probe.h"
FUNCTION(interpret, "push %rbx\n mov $handlers, %ebx\n xor %eax, %eax\n"
         ".pushsection .rodata\n.balign 8\nhandlers:\n.popsection\n"
         ".rept 200\n1: inc %eax\n jmp *(%rbx,%rax,8)\n.pushsection .rodata\n.quad 1b\n.popsection\n.endr\n"
         "1: call in_copy\n pop %rbx\n ret\n.pushsection .rodata\n.quad 1b\n.popsection");
int interpret(void);
int main(void) { printf("%d\n", interpret()); }
C
rewrite large large-out shuffle
expect_equal "$(large/program) $(large-out/program)" "0 1" "whether a large interpreter ends in its copy"

# Dispatches share one clone, even where an entry leaves the function and must restore a register.
compile shared/program "${CPPFLAGS[@]}" -no-pie -fno-pie <<'C'
#include "probe.h"
FUNCTION(leave, "ret");
FUNCTION(interpret, "xor %eax, %eax\n.irp n,1,2,3\n.Lstep\\n: inc %eax\n and $3, %eax\n mov table(,%rax,8), %rcx\n"
         "jmp *%rcx\n.endr\n.pushsection .rodata\n.balign 8\ntable: .quad leave, .Lstep1, .Lstep2, .Lstep3\n.popsection");
int interpret(void);
int main(void) { printf("%d\n", interpret()); }
C
rewrite shared shared-out shuffle
same_behaviour shared/program shared-out/program
expect_equal "$(size -A shared-out/program | awk '$1 == ".bfarm.tables" { print $2 }')" 32 'the size of the clones'
