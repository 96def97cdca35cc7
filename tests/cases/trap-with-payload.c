// arch: x86_64 aarch64
// must-move: main
// A handler resumes after a trap and the bytes that follow it.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>

#ifdef __x86_64__
#define TRAP "ud2; nop; nop"
#define STEP_OVER(context) ((context)->uc_mcontext.gregs[REG_RIP] += 4)
#else
#define TRAP "udf #1; nop"
#define STEP_OVER(context) ((context)->uc_mcontext.pc += 8)
#endif

static volatile int traps;

static void handler(int number, siginfo_t *info, void *context) {
  STEP_OVER((ucontext_t *)context);
  traps++;
}

__attribute__((noipa)) unsigned long mix(unsigned long x, unsigned long y) {
  if (x % 97 == 0) {
    __asm__ volatile(TRAP ::: "memory");
    y += x;
  }
  return x % 5 ? y ^ x : y * 3;
}

int main(void) {
  sigaction(SIGILL, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
  unsigned long sum = 0;
  for (unsigned long i = 0; i < 20000; i++)
    sum += mix(i, sum);
  printf("%lx %d\n", sum, traps);
}
