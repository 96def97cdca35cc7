// arch: x86_64
// must-move: step
// A switch makes 80 tail calls. Only its table leads to its cold part, which is two short jumps.
#include <stdio.h>

#define APART __attribute__((noipa))
#define TEN(each, tens)                                                                            \
  each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4) each(tens##5)              \
      each(tens##6) each(tens##7) each(tens##8) each(tens##9)
#define ALL(each)                                                                                  \
  TEN(each, 1)                                                                                     \
  TEN(each, 2) TEN(each, 3) TEN(each, 4) TEN(each, 5) TEN(each, 6) TEN(each, 7) TEN(each, 8)
#define DEFINE(number)                                                                             \
  APART long operation_##number(long x) {                                                          \
    return x * (number) + 1;                                                                       \
  }
#define CASE(number)                                                                               \
  case (number)-9:                                                                                 \
    return operation_##number(x);

ALL(DEFINE)

__attribute__((cold)) APART long reserved(long x) {
  return -x;
}

__attribute__((cold)) APART long rare(long x) {
  return x ^ 99;
}

APART long step(long x, unsigned operation) {
  switch (operation) {
    ALL(CASE)
  case 81:
    return rare(x);
  case 0:
  case 82:
    return reserved(x);
  }
  return x;
}

int main(void) {
  long sum = 0;
  for (int i = 0; i < 30000; i++)
    sum += step(i, i % 84);
  printf("%ld\n", sum);
}
