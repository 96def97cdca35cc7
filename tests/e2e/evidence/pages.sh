#!/bin/bash
# A symbol that fills whole pages is left alone, and one that is only as long as a page is not.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"

cat >stubs.c <<'C'
#include "subjects.h"
#define STUBS(name, before, count) \
  __asm__(".text\n.balign 4096\n" before "\n.globl " #name "\n.type " #name ",%function\n" #name ":\n" \
          ".rept " #count "\n.balign 16\nlea 1(%rdi),%rax\ntest %rdi,%rdi\njns 1f\nneg %rax\n1: ret\n.endr\n" \
          ".size " #name ",.-" #name); \
  long name(long);
STUBS(kept_page, "", 256)
STUBS(kept_pages, "", 512)
STUBS(moved_shifted, ".skip 16", 256)
STUBS(moved_short, "", 100)
int main(void) { printf("%ld\n", kept_page(1) + kept_pages(2) + moved_shifted(3) + moved_short(4)); }
C
KEEP_SYMBOLS=1 build stubs.c gcc -O2
check_modes
expect_report shuffle '[.images[].skips[].reason] == ["whole-pages", "whole-pages"]'
