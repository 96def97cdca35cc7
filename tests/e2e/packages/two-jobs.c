// `two-jobs a|b ROUNDS` prints a checksum. The two jobs share no hot code, and the compiler lays
// both out for the wrong case, so that optimizing saves taken branches.
#include <stdio.h>
#include <stdlib.h>

static volatile unsigned rare;

#define JOB(name, factor)                                                                          \
  __attribute__((noinline, noipa, aligned(256))) static unsigned name(unsigned rounds) {           \
    unsigned sum = SALT;                                                                           \
    for (unsigned i = 1; i <= rounds; i++) {                                                       \
      if (__builtin_expect(i % 1024 == 0, 1))                                                      \
        rare += sum;                                                                               \
      else                                                                                         \
        sum = sum * (factor) + i + rare;                                                           \
    }                                                                                              \
    return sum;                                                                                    \
  }

JOB(first_job, 31)
JOB(second_job, 37)

int main(int argc, char **argv) {
  unsigned rounds = argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 5000;
  return printf("%u\n", argc > 1 && *argv[1] == 'b' ? second_job(rounds) : first_job(rounds)) < 0;
}
