#!/bin/bash
# Threaded code holds the old addresses of its labels, and still gets into the copy.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

cat >source.c <<'C'
#include <stdio.h>
extern char end[];
// A comparison would be a sign that the caller must stay.
static volatile long one = 1;
__attribute__((noipa)) static int in_copy(void) { return (unsigned long)((end - (char *)__builtin_return_address(0)) * one) >> 63; }
static void *const *labels;
__attribute__((noipa)) static long run(void **code, int *copies) {
  static void *const table[] = {&&add, &&triple, &&stop};
  long x = 1;
  if (!code) return labels = table, 0;
  goto **code++;
add: x += 5, *copies += in_copy(); goto **code++;
triple: x *= 3, *copies += in_copy(); goto **code++;
stop: return x;
}
int main(void) {
  run(0, 0);
  void *code[] = {labels[0], labels[1], labels[1], labels[0], labels[2]};
  int copies = 0;
  long x = run(code, &copies);
  printf("%ld %ld %ld, %d\n", x, (char *)labels[0] - (char *)run, (char *)labels[2] - (char *)run, copies);
}
C
for ARCH in x86_64 aarch64; do
  need "$ARCH-linux-gnu-gcc"
  compile $ARCH/program -pie -fPIE -s <source.c
  expected=$(run $ARCH/program)
  rewrite $ARCH $ARCH.shuffled shuffle 0 'options: {trap_old_code: true}'
  optimize $ARCH $ARCH.optimized 'inline_calls: false'
  for variant in counting shuffled optimized; do
    expect_equal "$(run $ARCH.$variant/program)" "${expected%0}4" "the output of $ARCH.$variant"
  done
done

# A sum may lead to any instruction, even the second of a label's, which nothing else names.
ARCH=x86_64
compile sum/program "${CPPFLAGS[@]}" -pie -fPIE <<'C'
#include "probe.h"
FUNCTION(jump, "xor %eax, %eax\n nopl 0(%rax,%rax,1)\n jmp *%rdi\n1: inc %eax\n inc %eax\n add $1000, %eax\n ret\n2: ret\n"
         ".pushsection .data.rel.ro\n.balign 8\nlabels: .quad 1b, 2b\n.popsection");
extern char *const labels[] __attribute__((visibility("hidden")));
int jump(char *);
int main(void) { printf("%d %d %d\n", jump(labels[0]), jump(labels[0] + 2), jump(labels[0] + 4)); }
C
rewrite sum sum.shuffled shuffle
expect_equal "$(sum.shuffled/program)" '1002 1001 1000' 'the results from each instruction'
