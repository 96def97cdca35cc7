// arch: x86_64 aarch64
// A signal handler makes a faulting leaf return -1, without looking where the fault was.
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

static void handler(int number, siginfo_t *info, void *context) { PC(context) = (long)failed; }

long cell = 3;
APART long sum(int bad) {
  long total = 0;
  for (int i = 0; i < 200000; i++)
    total += peek(i == bad ? (long *)8 : &cell);
  return total;
}

int main(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESETHAND}, 0);
  printf("%ld\n", sum(77));
}
