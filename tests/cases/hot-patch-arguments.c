// arch: x86_64 aarch64
// A function ignores and overwrites arguments, which the mock that is patched in over it reads.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#define APART __attribute__((noipa))
APART long helper(long a, long b, long c, long d) { return a + b + c + d; }
APART long real(long a, long b, long c, long d) { return helper(a, 7, 8, 9); }
APART long mock(long a, long b, long c, long d) { return a + b * 10 + c * 100 + d * 1000; }
APART long wrapper(long a, long b, long c, long d) { return real(a, b, c, d); }
long (*volatile pointer)(long, long, long, long) = wrapper;
APART long user(void) {
  long sum = 0;
  for (long i = 0; i < 300000; i++) sum += pointer(i, 1, 2, 3);
  return sum;
}
APART static void hook(char *from, char *to) {
  mprotect((void *)((long)from & -4096), 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
#ifdef __x86_64__
  int distance = to - from - 5;
  *from = 0xe9, memcpy(from + 1, &distance, 4);
#else
  *(unsigned *)from = 0x14000000 | ((to - from) >> 2 & 0x3ffffff);
#endif
  __builtin___clear_cache(from, from + 8);
}
int main(int argc, char **argv) {
  printf("%ld\n", user());
  if (argc > 1) return 0;
  hook((char *)real, (char *)mock);
  printf("%ld\n", user());
}
