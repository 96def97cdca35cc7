// arch: x86_64
// flags: -fno-pie -no-pie
// may-skip: x86_64
// The range starts at _init, which has no unwind record, and its end comes as a count.
#include <stdio.h>

extern const unsigned char _init[], etext[];

__attribute__((noipa)) unsigned sum_code(void) {
  unsigned sum = 0;
  for (size_t i = 0, size = etext - _init; i < size; i++)
    sum = sum * 31 + _init[i];
  return sum;
}

int main(void) {
  printf("%u\n", sum_code());
}
