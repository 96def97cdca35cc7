// arch: x86_64
// compiler: clang-19
// clang copies the structure that names the handler from a constant one.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#define APART __attribute__((noinline))

APART long peek(volatile long *pointer) {
  return *pointer;
}

static void handler(int number, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  registers[REG_RIP] = *(greg_t *)registers[REG_RSP];
  registers[REG_RSP] += 8;
  registers[REG_RAX] = -1;
}

APART long sum(volatile long *pointer, int count) {
  long total = 0;
  for (int i = 0; i < count; i++)
    total += peek(pointer);
  return total;
}

int main(int count, char **arguments) {
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, 0);
  long cell = 3;
  printf("%ld\n", sum(&cell, 200000 + count));
  printf("%ld\n", sum(0, 2 + count));
}
