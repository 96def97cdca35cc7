#!/bin/bash
# Pointers stay as they are where AArch64 code forms them out of the scan's sight.
# shellcheck source=tests/e2e/identity/common.bash
. "$(dirname "$0")/common.bash"
ARCH=aarch64
need clang qemu-aarch64 aarch64-linux-gnu-gcc

# As clang -Oz leaves it, with either half in an outlined function.
check outlined "1 1" <<'C'
#include "table.h"
#define FUNCTION(name, body) \
  __asm__(".text\n.globl " #name "\n" #name ": .cfi_startproc\n" body "\n.cfi_endproc"); void *name(void)
FUNCTION(page_of_c, "adrp x0, c\n ret");
FUNCTION(form_c, "mov x9, x30\n bl page_of_c\n add x0, x0, :lo12:c\n ret x9");
FUNCTION(rest_of_d, "add x0, x1, :lo12:d\n ret");
FUNCTION(form_d, "mov x9, x30\n adrp x1, d\n bl rest_of_d\n mov x1, 0\n ret x9");
int main(void) { printf("%d %d\n", table[2] == form_c(), table[3] == form_d()); }
C

CC=clang
check large-model "1 10" -mcmodel=large -fno-pic -no-pie <<'C'
#include "table.h"
int main(void) { printf("%d %d\n", table[2] == c, table[1](1)); }
C
