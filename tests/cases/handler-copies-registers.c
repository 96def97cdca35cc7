// arch: x86_64 aarch64
// A signal handler makes a faulting leaf return -1, by writing back a copy of its registers.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <string.h>
#define APART __attribute__((noipa))
#ifdef __x86_64__
#define PC(registers) (registers).gregs[REG_RIP]
#else
#define PC(registers) (registers).pc
#endif

APART long peek(long *pointer) { return *pointer; }
APART long failed(void) { return -1; }
long (*volatile continuation)(void) = failed;

static void handler(int number, siginfo_t *info, void *context) {
  static volatile size_t size = sizeof(mcontext_t);
  mcontext_t registers = ((ucontext_t *)context)->uc_mcontext;
  PC(registers) = (long)continuation;
  memcpy(&((ucontext_t *)context)->uc_mcontext, &registers, size);
}

long cell = 3;
APART long sum(int bad) {
  long total = 0;
  for (int i = 0; i < 200000; i++)
    total += peek(i == bad ? (long *)8 : &cell);
  return total;
}

int main(void) {
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESETHAND};
  sigaction(SIGSEGV, &action, 0);
  printf("%ld\n", sum(77));
}
