#!/bin/bash
# The kernel may be told of places in the code: the one from which a seccomp filter allows a system
# call, the range whose calls are not dispatched to the program, or a restartable sequence.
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
cat >range.c <<'C'
#include "subjects.h"
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
static volatile char blocks;
static volatile long dispatched;
static void *volatile sequence;
static void count(int signal) {
  blocks = 0;
  dispatched++;
}
APART long kept_exempt(long number) {
  __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
  return number;
}
SPACER(spacer)
APART long kept_sequence(long x) {
  __asm__ volatile("lea 1f(%%rip), %%rcx; mov %%rcx, %1; 1: inc %0" : "+r"(x), "=m"(sequence) : : "rcx");
  return x;
}
int main(void) {
  signal(SIGSYS, count);
  prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, kept_exempt, 32, &blocks);
  for (long i = 0; i < 6000; i = kept_sequence(i)) {
    blocks = 1;
    kept_exempt(SYS_getppid);
    blocks = 0;
  }
  printf("%ld\n", dispatched);
  return dispatched != 0;
}
C
build range.c gcc -O2
build range.c gcc -O1 -fno-pie -no-pie
build site.c gcc -O0
build site.c gcc -O2 -fno-pie -no-pie

check_modes
