#!/bin/bash
# An exported function that only returns, and whose symbol goes on over data, keeps its bytes.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

compile in/libroutines.so -shared -fPIC <<'C'
__asm__(".text\n.globl routine\n.type routine, @function\n.balign 16\n"
        "routine: mov $-1, %rax\n ret\n .ascii \"HEADER\"\n .zero 300\n.size routine, . - routine");
int sum(int n) { int s = 0; for (int i = 0; i < n; i++) s += i % 7 ? 1 : n / (i + 1); return s; }
C
compile reader <<'C'
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **words) {
  void *library = dlopen(words[1], RTLD_NOW);
  const unsigned long *routine = dlsym(library, "routine");
  printf("%lx %d\n", *routine, ((int (*)(int))dlsym(library, "sum"))(100));
}
C
for mode in shuffle instrument; do
  rewrite in $mode $mode
  expect_equal "$(./reader $mode/libroutines.so)" "$(./reader in/libroutines.so)"
  expect_report $mode '.images[0] | .status == "rewritten" and [.skips[].reason] == ["data-at-entry"]'
done
