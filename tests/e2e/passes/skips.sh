#!/bin/bash
# A function that depends on its own address is skipped, and the report says why.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

compile in/program "${CPPFLAGS[@]}" -Wl,-z,notext <<'C'
#include "probe.h"
FUNCTION(own_pc, "call 1f\n1: pop %rax\n lea own_pc(%rip), %rdx\n sub %rdx, %rax\n ret");
FUNCTION(relocated, "movabs $end, %rax\n ret");
FUNCTION(undecodable, "test %rdi, %rdi\n jz 1f\n.byte 0x06\n1: mov $7, %eax\n ret");
FUNCTION(split_stack, "cmp %fs:0x70, %rsp\n mov $8, %eax\n ret");
FUNCTION(named, "push %rax\n call caller\n1: pop %rdx\n ret\n.data\n.globl site\nsite: .quad 1b\n.text");
FUNCTION(__jit_debug_register_code, "ret");
__attribute__((noipa, used)) void *caller(void) { return __builtin_return_address(0); }
__attribute__((noipa, patchable_function_entry(7, 2))) int patchable(int x) { return x + 1; }
long own_pc(void), undecodable(long), split_stack(void);
void *relocated(void), *named(void);
extern void *site;
int main(void) {
  printf("%ld %d %ld %ld %d %d %d\n", own_pc(), relocated() == end, undecodable(0), split_stack(),
         named() == site, patchable(1), in_copy());
}
C
rewrite in out shuffle
expect_equal "$(out/program)" "5 1 7 8 1 2 1"
for pair in own_pc=reads-own-pc relocated=text-relocation undecodable=undecodable split_stack=split-stack \
  named=return-address-named __jit_debug_register_code=debugger-hook patchable=patched-at-run-time; do
  expect_equal "$(skip_reason in out "${pair%=*}")" "${pair#*=}" "the reason for ${pair%=*}"
done
