// arch: x86_64 aarch64
// may-skip: x86_64 aarch64
// A handler asks whether the fault was in the program's own code.
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

#ifdef __x86_64__
#define PC gregs[REG_RIP]
#else
#define PC pc
#endif

extern char etext[];
static sigjmp_buf recovery;
static volatile int own;

static void handle(int number, siginfo_t *details, void *context) {
  own += (char *)((ucontext_t *)context)->uc_mcontext.PC < etext;
  siglongjmp(recovery, 1);
}

__attribute__((noipa)) int add_up(volatile int *place, int count) {
  int sum = 0;
  while (count--)
    sum += *place;
  return sum;
}

int main(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = handle, .sa_flags = SA_SIGINFO}, NULL);
  for (volatile int i = 0; i < 500; i++) {
    add_up(&i, 100);
    if (!sigsetjmp(recovery, 1))
      add_up(NULL, 3);
  }
  printf("%d\n", own);
}
