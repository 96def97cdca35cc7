// trace PROGRAM ARGUMENT...: single-steps an x86-64 program between the two SIGUSR1 that it raises.
// Writes its /proc/PID/maps to trace.maps, and each instruction's address to trace.addresses.
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static int wait_for_signal(pid_t child) {
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static void copy_maps(pid_t child) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/maps", child);
  FILE *from = fopen(path, "r");
  FILE *to = fopen("trace.maps", "w");
  for (int byte = 0; (byte = getc(from)) != EOF;)
    putc(byte, to);
  fclose(from);
  fclose(to);
}

int main(int argc, char **argv) {
  pid_t child = argc > 1 ? fork() : -1;
  if (!child) {
    if (!ptrace(PTRACE_TRACEME, 0, NULL, NULL))
      execv(argv[1], argv + 1);
    _exit(1);
  }
  if (child < 0 || wait_for_signal(child) != SIGTRAP)
    return 1;
  ptrace(PTRACE_CONT, child, NULL, NULL);
  if (wait_for_signal(child) != SIGUSR1)
    return 1;
  copy_maps(child);
  FILE *addresses = fopen("trace.addresses", "w");
  int stop = 0;
  do {
    struct user_regs_struct registers;
    ptrace(PTRACE_GETREGS, child, NULL, &registers);
    fprintf(addresses, "%llx\n", registers.rip);
    ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
  } while ((stop = wait_for_signal(child)) == SIGTRAP);
  fclose(addresses);
  ptrace(PTRACE_CONT, child, NULL, NULL);
  wait_for_signal(child);
  return stop != SIGUSR1;
}
