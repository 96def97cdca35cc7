// Frames of many shapes, and code that makes counters save registers.
#include <stdio.h>
#include <stdlib.h>

#define OWN __attribute__((noinline))

static volatile long sink;

OWN static long leaf(long n) {
  return n & 1 ? n * 3 + 1 : n / 2;
}

// The flags, and on AArch64 every free register, stay live across a branch.
OWN static long crowded(long n) {
#ifdef __aarch64__
  __asm__ volatile("cmp %0, 5\n b.lt 1f\n add %0, %0, 1\n"
                   "1:\n .irp r,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n"
                   "eor xzr, xzr, x\\r\n .endr"
                   : "+r"(n)::"cc");
#else
  __asm__ volatile("cmp $5, %0\n jl 1f\n lea 1(%0), %0\n1: jz 2f\n lea 2(%0), %0\n2: adc $0, %0"
                   : "+r"(n)::"cc");
#endif
  return n;
}

OWN static long large(long n) {
  volatile char room[70000];
  room[n] = 1;
  if (n > 1000)
    abort();
  return leaf(n) + room[n];
}

OWN static long varying(long n) {
  volatile char room[n + 1];
  room[n] = 2;
  return n % 3 ? large(n) + room[n] : crowded(n);
}

OWN static long choose(long n, long (*next)(long)) {
  if (n == 2)
    return 7;
  switch (n % 7) {
  case 0:
    return next(n) + 1;
  case 1:
    sink = leaf(n);
    break;
  case 3:
    return crowded(n + 1) * 3;
  case 4:
    sink = next(n + 2);
    break;
  case 5:
    return varying(n);
  case 6:
    sink += 9;
  }
  return next(n + 1) - n;
}

int main(int count, char **arguments) {
  long (*volatile next)(long) = varying;
  long sum = 0, rounds = count > 1 ? atol(arguments[1]) : 500;
  for (long n = 0; n < rounds; n++)
    sum += choose(n, next) + leaf(n);
  printf("%ld\n", sum);
}
