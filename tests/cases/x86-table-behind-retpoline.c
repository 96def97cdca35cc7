// arch: x86_64
// flags: -fcf-protection=none -mindirect-branch=thunk-inline -fjump-tables
// must-move: main
// A switch is dispatched by a return, and one of its cases lies in the first bytes of the cold
// part.
#include <stdio.h>

__attribute__((cold, noipa)) int rare(int x) {
  return x * 5 + 1;
}

__attribute__((noipa)) int pick(int x, int which) {
  switch (which) {
  case 0:
    x++; // fall through
  case 5:
    x += x; // fall through
  case 6:
    x = -x; // fall through
  case 7:
    return rare(x);
  case 4:
    return x + 3;
  case 1:
    return x * 9;
  case 2:
    return x ^ 77;
  case 3:
    return x >> 1;
  default:
    return x;
  }
}

int main(void) {
  unsigned sum = 0;
  for (int i = 0; i < 900; i++)
    sum = sum * 31 + pick(i, i % 9);
  printf("%u\n", sum);
}
