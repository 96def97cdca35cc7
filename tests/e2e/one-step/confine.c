// usage: confine RULES COMMAND...
// Runs a command with some system calls refused. RULES has letters for them:
//   d  as by Docker's default seccomp profile
//   m  mount(), as a security module does in a user namespace
//   p  ptrace()
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct {
  char rule;
  unsigned call;
  unsigned problem;
} refusals[] = {
    {'d', SYS_mount, EPERM},           {'d', SYS_umount2, EPERM},
    {'d', SYS_unshare, EPERM},         {'d', SYS_setns, EPERM},
    {'d', SYS_pivot_root, EPERM},      {'d', SYS_open_tree, EPERM},
    {'d', SYS_fsopen, EPERM},          {'d', SYS_move_mount, EPERM},
    {'d', SYS_perf_event_open, EPERM}, {'d', SYS_io_uring_setup, EPERM},
    {'d', SYS_clone3, ENOSYS},         {'m', SYS_mount, EACCES},
    {'p', SYS_ptrace, EPERM},
};

int main(int count, char **arguments) {
  struct sock_filter steps[64] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  unsigned short length = 1;
  for (size_t i = 0; count > 2 && i < sizeof refusals / sizeof *refusals; i++) {
    if (!strchr(arguments[1], refusals[i].rule))
      continue;
    steps[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, refusals[i].call, 0, 1);
    steps[length++] =
        (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | refusals[i].problem);
  }
  steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
  if (count > 2 && !(geteuid() && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) &&
      !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, steps}))
    execvp(arguments[2], arguments + 2);
  perror("confine");
  return 1;
}
