// What callers.c calls. Each of these has a part that bfarm can inline.
#include <stdlib.h>

volatile int sink;
static volatile int factor = 2;

__attribute__((noinline)) void framed(int value) {
  sink = value + (rand() < 0);
}

__attribute__((noinline)) void nothing(void) {
  __asm__ volatile("");
} // STOP

int leaf(int value, double scale) {
  int doubled = value * factor; // LEAF
  sink = doubled;               // STOP
  return doubled + (int)scale;
}

int early(int value) {
  if (value % 4 != 3) // STOP
    return sink;
  framed(value); // EARLY
  framed(value + 1);
  return value;
}

// Training never passes the tests, so its cold part has two ways in.
int rare(int value) {
  if (__builtin_expect(value < 0, 1))
    return sink + sink;
  if (value < 100)
    return sink;
  framed(value); // RARE
  return sink + value;
}

__attribute__((noinline)) int last(int value) {
  sink = value; // STOP
  return value + 7;
}

int chained(int value) {
  return last(value + 1); // STOP
}

void wrapper(int value) {
  framed(value); // STOP
}

// The test of the pointer must not borrow the register of an argument.
int usual(int value, int second, int third, int fourth) {
  (void)second, (void)third, (void)fourth;
  for (int i = 0; i < value % 3; i++)
    sink += i; // STOP
  return value;
}

int unusual(int value, int second, int third, int fourth) {
  return sink - value * second * third * fourth;
}

int aliased(int value) {
  return sink * value;
}
int alias(int value) __attribute__((alias("aliased")));
