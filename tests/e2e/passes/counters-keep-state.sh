#!/bin/bash
# Counters leave alone whatever hand-written code keeps in flags, registers and the red zone.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

compile in/program "${CPPFLAGS[@]}" <<'C'
#include "probe.h"
FUNCTION(takes_zero_flag, "sete %al\n movzbl %al, %eax\n ret");
FUNCTION(keeps_flags, "jrcxz 1f\n lea 1(%rdx), %rdx\n1: ret");
FUNCTION(passes_flags, "cmp $3, %rdi\n jl 1f\n lea 1(%rsi), %rsi\n1: call keeps_flags\n call takes_zero_flag\n ret");
// Every register and the flags are live on every edge.
FUNCTION(crowded, "mov %rdi, -8(%rsp)\n mov %rdi, -128(%rsp)\n mov $1, %eax\n mov $2, %ecx\n mov $3, %edx\n"
         "mov $4, %esi\n mov $5, %r8d\n mov $6, %r9d\n mov $7, %r10d\n mov $8, %r11d\n cmp $3, %rdi\n"
         "jl 1f\n lea 100(%rax), %rax\n1: je 2f\n lea 1000(%rax), %rax\n2: adc -8(%rsp), %rax\n"
         ".irp r, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n add %\\r, %rax\n.endr\n add -128(%rsp), %rax\n ret");
long passes_flags(long), crowded(long);
int main(void) {
  for (long i = 2; i < 5; i++)
    printf("%ld %ld\n", passes_flags(i), crowded(i));
}
C
for atomic in false true; do
  rewrite in "$atomic" instrument 0 "options: {atomic_counters: $atomic}"
  expect_report "$atomic" '.images[0].functions.skipped == 0'
  expect_equal "$("$atomic/program" | xargs)" "0 1043 1 145 0 1148"
done
