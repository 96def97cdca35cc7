// With no argument it prints a checksum. `moved` prints whether `sensitive` runs from a copy, and
// `strict` fails if it does: a stand-in for a function that rewriting breaks.
#include <stdio.h>
#include <string.h>

#define FUNCTION __attribute__((noinline, noipa))

extern char etext[];

FUNCTION unsigned collatz(unsigned value) {
  unsigned steps = 0;
  for (; value != 1; steps++)
    value = value & 1 ? 3 * value + 1 : value / 2;
  return steps;
}

FUNCTION unsigned mix(unsigned sum, unsigned value) {
  if (value % 97 == 96)
    return sum ^ (unsigned)printf("rare %u\n", sum % 10);
  return sum * 31 + value + SALT;
}

FUNCTION char *caller(void) {
  return __builtin_return_address(0);
}

FUNCTION int sensitive(void) {
  // A comparison would be a sign that this function must stay.
  static volatile long one = 1;
  return ((long)etext - (long)caller()) * one < 0;
}

int main(int argc, char **argv) {
  unsigned sum = 0;
  for (unsigned i = 1; i < 300; i++)
    sum = mix(sum, collatz(i));
  if (argc > 1 && !strcmp(argv[1], "strict"))
    return sensitive();
  if (argc > 1)
    return puts(sensitive() ? "moved" : "original") < 0;
  printf("%u\n", sum);
  return 0;
}
