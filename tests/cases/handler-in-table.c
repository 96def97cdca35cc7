// arch: x86_64 aarch64
// The handler lies deep in a table, and comes to its registers by a record, an accessor and a choice.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#define APART __attribute__((noipa))
#ifdef __x86_64__
#define PC(registers) (registers)->gregs[REG_RIP]
#else
#define PC(registers) (registers)->pc
#endif

APART long peek(long *pointer) { return *pointer; }
APART long failed(void) { return -1; }

struct fault { int number; ucontext_t *context; };
mcontext_t spare;
APART mcontext_t *registers_of(ucontext_t *context) { return &context->uc_mcontext; }
APART void recover(struct fault *fault) {
  mcontext_t *registers = registers_of(fault->context);
  PC(fault->number == SIGSEGV ? registers : &spare) = (long)failed;
}
static void handler(int number, siginfo_t *info, void *context) { recover(&(struct fault){number, context}); }
void (*handlers[32])(int, siginfo_t *, void *) = {[SIGSEGV] = handler};

long cell = 3;
APART long sum(int bad) {
  long total = 0;
  for (int i = 0; i < 200000; i++)
    total += peek(i == bad ? (long *)8 : &cell);
  return total;
}

int main(void) {
  for (int i = 0; i < 32; i++)
    if (handlers[i])
      sigaction(i, &(struct sigaction){.sa_sigaction = handlers[i], .sa_flags = SA_SIGINFO | SA_RESETHAND}, 0);
  printf("%ld\n", sum(77));
}
