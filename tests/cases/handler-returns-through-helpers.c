// arch: x86_64 aarch64
// A signal handler makes a faulting leaf return -1. Helpers install it and set the program counter.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#define APART __attribute__((noipa))
#ifdef __x86_64__
#define PC(context) ((ucontext_t *)(context))->uc_mcontext.gregs[REG_RIP]
#else
#define PC(context) ((ucontext_t *)(context))->uc_mcontext.pc
#endif

APART long peek(long *pointer) { return *pointer; }
APART long failed(void) { return -1; }

long (*volatile continuation)(void) = failed;
APART static void resume_at(long address, void *context) { PC(context) = address; }
APART static int is_expected(int number) { return number == SIGSEGV; }

static void handler(int number, siginfo_t *info, void *context) {
  if (is_expected(number))
    resume_at((long)continuation, context);
}

APART static void install(int number, void (*function)(int, siginfo_t *, void *)) {
  struct sigaction action = {.sa_sigaction = function, .sa_flags = SA_SIGINFO | SA_RESETHAND};
  sigemptyset(&action.sa_mask);
  sigaction(number, &action, 0);
}

long cell = 3;
APART long sum(int bad) {
  long total = 0;
  for (int i = 0; i < 200000; i++)
    total += peek(i == bad ? (long *)8 : &cell);
  return total;
}

int main(void) {
  install(SIGSEGV, handler);
  printf("%ld\n", sum(77));
}
