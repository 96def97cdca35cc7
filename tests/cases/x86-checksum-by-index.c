// arch: x86_64
// flags: -fno-pie -no-pie
// must-move: main
// gcc counts on before it reads, so the loop names the byte before each range.
#include <stdio.h>

#define APART __attribute__((noipa))
#define SUM(start, size)                                                                           \
  unsigned sum = 0;                                                                                \
  for (size_t i = 0, end = (size); i < end; i++)                                                   \
    sum = sum * 31 + ((const unsigned char *)(start))[i];                                          \
  return sum

extern const char __start_checked[], __stop_checked[];

__attribute__((section("checked"))) APART long first(long x) {
  return x % 3 ? x * 1000 : x / 7;
}

__attribute__((section("checked"))) APART long second(long x) {
  return x % 5 ? x * 2000 : x / 9;
}

APART long single(long x) {
  return x % 7 ? x * 3000 : x / 11;
}

APART unsigned sum_section(void) {
  SUM(__start_checked, __stop_checked - __start_checked);
}

APART unsigned sum_single(size_t size) {
  SUM(single, size);
}

int main(void) {
  long sum = 0;
  for (long i = 0; i < 900; i++)
    sum += first(i) + second(i) + single(i);
  printf("%ld %u %u\n", sum, sum_section(), sum_single(16));
}
