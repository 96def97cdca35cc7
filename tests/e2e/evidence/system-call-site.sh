#!/bin/bash
# A seccomp filter may allow a system call from one place only, which its function gives out.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"

cat >site.c <<'C'
#include "subjects.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
APART long kept_gate(long number, uintptr_t *site) {
  __asm__ volatile("lea 1f(%%rip), %%rcx; mov %%rcx, %1; syscall; 1:"
                   : "+a"(number), "=m"(*site) : : "rcx", "r11");
  return number;
}
APART long moved_plain(long number) {
  __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11");
  return number;
}
int main(void) {
  uintptr_t site;
  kept_gate(SYS_getppid, &site);
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, instruction_pointer)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)site, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
  long allowed = 0, denied = 0;
  for (long i = 0; i < 6000; i++) {
    allowed += kept_gate(SYS_getppid, &site) >= 0;
    denied += moved_plain(SYS_getppid) < 0;
  }
  printf("%ld %ld\n", allowed, denied);
  return allowed != 6000;
}
C
build site.c gcc -O0
build site.c gcc -O2 -fno-pie -no-pie

check_modes
