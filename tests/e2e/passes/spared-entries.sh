#!/bin/bash
# A call through a pointer runs the original if the copy would save only the jump to it. With line
# tables, a function runs in one place only.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

cat >program.c <<'C'
#include "probe.h"
FUNCTION(straight, "lea 1(%rdi), %eax\n add $1000, %eax\n ret");
FUNCTION(also_direct, "lea 2(%rdi), %eax\n add $1000, %eax\n ret");
FUNCTION(seldom, "lea 3(%rdi), %eax\n add $1000, %eax\n ret");
FUNCTION(crooked, "lea 4(%rdi), %eax\n add $1000, %eax\n jmp 2f\n1: inc %eax\n ret\n2: dec %eax\n jmp 1b");
int straight(int), also_direct(int), seldom(int), crooked(int);
int (*volatile pointers[])(int) = {straight, also_direct, crooked, seldom};
int main(void) {
  long sum = pointers[3](1);
  for (int i = 0; i < 9000; i++) sum += pointers[i % 3](i) + also_direct(i);
  printf("%ld\n", sum);
}
C

# fates ROOT: for each function, whether it is skipped, or else whether its old entry jumps.
fates() {
  local name
  for name in straight also_direct seldom crooked; do
    "$BFARM" inspect "$1.out/program" --function "$(address_of "$1/program" $name)" --json |
      jq -r '.function | if .status == "moved" then .before[0].patch // "spared" else "left" end'
  done | xargs
}
compile plain/program "${CPPFLAGS[@]}" <program.c
compile lines/program "${CPPFLAGS[@]}" -g <program.c
for root in plain lines; do
  optimize $root $root.out
  same_behaviour $root/program $root.out/program
done
expect_equal "$(fates plain)" "spared spared entry entry"
expect_equal "$(fates lines)" "left entry entry entry"
expect_equal "$(skip_reason lines lines.out straight)" nothing-to-gain

# Likewise for the handlers of threaded code, of which one never ran in training.
compile threaded/program "${CPPFLAGS[@]}" -pie -fPIE <<'C'
#include "probe.h"
FUNCTION(run, "push %rax\n .cfi_adjust_cfa_offset 8\n jmp *%rdi\n"
         "1: call in_copy\n pop %rcx\n ret\n"
         "2: call in_copy\n jmp 5f\n 4: pop %rcx\n ret\n 5: dec %edi\n jmp 4b\n"
         "3: call in_copy\n jmp 7f\n 6: pop %rcx\n ret\n 7: dec %edi\n jmp 6b\n"
         ".pushsection .data.rel.ro\n.balign 8\nlabels: .quad 1b, 2b, 3b\n.popsection");
extern char *const labels[] __attribute__((visibility("hidden")));
int run(char *);
int main(int count, char **arguments) {
  for (int i = 0; i < 9000; i++) run(labels[i & 1]);
  if (count > 1) printf("%d %d %d\n", run(labels[0]), run(labels[1]), run(labels[2]));
}
C
optimize threaded threaded.out
expect_equal "$(threaded.out/program all)" "0 1 0" "which handlers run in the copy"
optimize threaded threaded.all 'spare_entries: false'
expect_equal "$(threaded.all/program all)" "1 1 1" "which handlers run in the copy, with none spared"

# A library's own calls through the PLT are as good as direct ones, since they go by a gate.
compile own/library.so -g -shared -fPIC -Wl,-soname,library.so <<'C'
int straight(int x) { return x * 1234 + 1000; }
long work(void) { long sum = 0; for (int i = 0; i < 9000; i++) sum += straight(i); return sum; }
C
# shellcheck disable=SC2016 # The loader expands $ORIGIN.
compile own/program own/library.so -Wl,-rpath,'$ORIGIN' <<<'long work(void); int main(void) { __builtin_printf("%ld\n", work()); }'
optimize own own.out
same_behaviour own/program own.out/program
tool nm own.out/library.so >symbols
expect_text symbols straight.gate
