// arch: x86_64
// flags: -static
// Once stripped, the program has no name for sigaction. Its handler returns on behalf of a leaf.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>

__attribute__((noipa)) long peek(volatile long *pointer) {
  return *pointer;
}

static void handler(int number, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  registers[REG_RIP] = *(greg_t *)registers[REG_RSP];
  registers[REG_RSP] += 8;
  registers[REG_RAX] = -1;
}

__attribute__((noipa)) long sum(volatile long *pointer, int count) {
  long total = 0;
  for (int i = 0; i < count; i++)
    total += peek(pointer);
  return total;
}

int main(int argc, char **argv) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
  long cell = 3;
  printf("%ld\n", sum(&cell, 200000));
  if (argc == 1)
    printf("%ld\n", sum(NULL, 3));
}
