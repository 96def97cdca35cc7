// A program whose counts are known: classify() runs 1,000 times, and calls rare() 10 times.
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noipa))

static volatile int sink;

APART void rare(int value) {
  sink += value;
}

APART void never(int value) {
  printf("never %d\n", value);
}

APART int classify(int value) {
  if (value < 0) {
    never(value);
    exit(3);
  }
  if (value % 100 == 0)
    rare(value);
  return sink + value;
}

APART void crash(volatile int *pointer) {
  *pointer = 1; // The crash.
}

// A function that calls into itself cannot be moved.
void reads_pc(void);
__asm__(".text\n.globl reads_pc\n.type reads_pc, %function\nreads_pc:\n.cfi_startproc\n"
#ifdef __x86_64__
        "call 1f\n1: pop %rax\nret\n"
#else
        "mov x1, x30\nbl 1f\n1: mov x30, x1\nret\n"
#endif
        ".cfi_endproc\n.size reads_pc, .-reads_pc");

int main(int argc, char **argv) {
  int total = 0;
  for (int i = 0; i < 1000; i++)
    total += classify(i);
  reads_pc();
  crash(argc > 1 ? NULL : &sink);
  printf("%d\n", total);
  return argv == NULL;
}
