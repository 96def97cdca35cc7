// A program whose usual paths the compiler is told are rare, so that a profile has much to mend.
// With -DSECOND it is a later release: functions are added, moved and changed.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline, noclone))
#define MISJUDGED(condition) __builtin_expect(!!(condition), 0)

static volatile unsigned sink;

APART static unsigned rare(unsigned value) {
  return sink = value * 7 + 1;
}

#ifdef SECOND
APART static unsigned added(unsigned value) {
  for (unsigned i = 0; i < value % 5; i++)
    sink += i ^ value;
  return sink;
}
#endif

APART static unsigned digest(unsigned value) {
  if (MISJUDGED(value % 101))
    sink = value = value * 2654435761U + (value >> 7) + sink;
  else
    value = rare(value);
#ifdef SECOND
  if (value % 1021 == 5)
    value = added(value);
#endif
  if (MISJUDGED(value % 103))
    sink = value = (value ^ value >> 13) * 40503 + sink;
  else
    value = rare(value + 1);
  if (MISJUDGED(value % 107))
    sink = value = (value << 3 | value >> 29) + 12345 * sink;
  else
    value = rare(value + 2);
  return value;
}

APART static unsigned choose(unsigned kind, unsigned value) {
  switch (kind) {
  case 0:
    return digest(value) + 3;
  case 1:
    return value * 5 + sink;
  case 2:
    return digest(value ^ sink) ^ 9;
  case 3:
    return sink - value;
  case 4:
    return value / (sink | 1);
  default:
    return rare(value);
  }
}

APART static unsigned work(unsigned rounds) {
  unsigned value = 1;
  for (unsigned i = 0; i < rounds; i++) {
    if (MISJUDGED(i % 64 != 63))
      value += digest(value + i);
    else
      value -= rare(value);
    value = choose(i % 5, value);
  }
  return value;
}

int main(int argc, char **argv) {
  signal(SIGUSR1, SIG_IGN);
  unsigned rounds = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 300;
  raise(SIGUSR1);
  unsigned value = work(rounds);
  raise(SIGUSR1);
  printf("%u\n", value);
  return 0;
}
