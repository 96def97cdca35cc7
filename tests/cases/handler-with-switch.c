// arch: x86_64 aarch64
// A signal handler makes a faulting leaf return -1, in one case of a switch.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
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
  switch (number) {
  case SIGILL: puts("illegal"); break;
  case SIGTRAP: psignal(number, 0); break;
  case SIGABRT: perror("abort"); break;
  case SIGBUS: putchar('b'); break;
  case SIGFPE: printf("%p", info); break;
  case SIGSEGV: PC(((ucontext_t *)context)->uc_mcontext) = (long)continuation;
  }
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
