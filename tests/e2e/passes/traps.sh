#!/bin/bash
# With trap_old_code, a function's abandoned original is destroyed and the program runs on.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

compile in/program "${CPPFLAGS[@]}" <<'C'
#include "probe.h"
FUNCTION(abandoned, "mov $1, %eax\n add $2, %eax\n add %edi, %eax\n ret");
// Its own label keeps this one's original in use.
FUNCTION(in_use, "lea 1f(%rip), %rax\n add $1, %rax\n jmp *%rax\n1: nop\n mov $4, %eax\n ret");
int abandoned(int), in_use(void);
extern const unsigned char __executable_start[];
int main(int argc, char **argv) {
  printf("%d %d %x\n", abandoned(argc), in_use(), __executable_start[strtol(argv[1], 0, 0) + 5]);
}
C
address=$(address_of in/program abandoned)
expect_equal "$(in/program "$address")" "5 4 83"
rewrite in out shuffle 0 'options: {trap_old_code: true}'
expect_equal "$(out/program "$address")" "5 4 cc"
