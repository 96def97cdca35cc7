// arch: x86_64
// compiler: clang-19
// flags: -fsanitize=kcfi -Os -rdynamic
// must-move: triple
// A caller checks a hash in the four bytes before a function. They are the end of a sized symbol,
// __cfi_triple, which with -Os is just one instruction.
#include <stdio.h>
__attribute__((noinline)) long triple(long x) { return x * 3 % 1009 + 1; }
long (*volatile pointer)(long) = triple;
int main(void) {
  long x = 1;
  for (int i = 0; i < 1000; i++) x = pointer(x);
  printf("%ld\n", x);
}
