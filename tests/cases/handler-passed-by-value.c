// arch: x86_64 aarch64
// The structure that names the handler is returned and passed by value on its way to sigaction.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#define APART __attribute__((noipa))
#ifdef __x86_64__
#define PC(context) ((ucontext_t *)(context))->uc_mcontext.gregs[REG_RIP]
#else
#define PC(context) ((ucontext_t *)(context))->uc_mcontext.pc
#endif

APART long peek(long *pointer) {
  return *pointer;
}
APART long failed(void) {
  return -1;
}

static void handler(int number, siginfo_t *info, void *context) {
  PC(context) = (long)failed;
}

APART struct sigaction make(void) {
  return (struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESETHAND};
}

APART void install(int number, struct sigaction action) {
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
  install(SIGSEGV, make());
  printf("%ld\n", sum(77));
}
