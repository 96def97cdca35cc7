// arch: x86_64
// must-move: step
// An index is compared in memory and then loaded. A signal handler raises it in between, to an
// entry that the table has but the comparison would not have let pass.
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

unsigned state;
int *page;

#define HANDLER(number)                                                                            \
  static int handler_##number(void) {                                                              \
    return 10 + number;                                                                            \
  }
HANDLER(0)
HANDLER(1)
HANDLER(2) HANDLER(3) int (*const handlers[])(void) = {handler_0, handler_1, handler_2, handler_3};

int step(const int *touched);
__asm__(".text\n.globl step\n.type step,@function\nstep:\n.cfi_startproc\n"
        "  cmpl $1, state(%rip)\n"
        "  ja 1f\n"
        "  mov (%rdi), %ecx\n"
        "  mov state(%rip), %eax\n"
        "  lea handlers(%rip), %rdx\n"
        "  jmp *(%rdx,%rax,8)\n"
        "1: xor %eax, %eax\n"
        "  ret\n"
        ".cfi_endproc\n.size step,.-step\n");

static void on_fault(int signal) {
  state = 3;
  mprotect(page, 4096, PROT_READ);
}

int main(void) {
  page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_RESETHAND}, NULL);
  int sum = 0;
  for (int i = 0; i < 100000; i++) {
    state = i & 1;
    sum += step(&i);
  }
  printf("%d %d\n", sum, step(page));
}
