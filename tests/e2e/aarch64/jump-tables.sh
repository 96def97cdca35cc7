#!/bin/bash
# The tables that gcc and clang make are cloned, so that no dispatch goes back to old code.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

need clang
cat >tables.c <<'END'
#include <stdio.h>
#define CASE(n, pad) case n: __asm__ volatile(".rept " #pad "\nadd xzr, xzr, xzr\n.endr"); sum = sum * (n + 3) ^ i; break;
#define SWITCH(name, pad)                                            \
  __attribute__((noinline)) unsigned name(unsigned sum) {            \
    for (unsigned i = 0; i < 100; i++)                               \
      switch ((sum >> 3) % 9) {                                      \
        CASE(0, 0) CASE(1, 1) CASE(2, 2) CASE(3, 3) CASE(4, 4) CASE(5, 5) \
        case 6: pad; sum += 77; break;                               \
        default: sum += printf("%u\n", sum) * 8;                     \
      }                                                              \
    return sum;                                                      \
  }
#define TIMES_8(x) x x x x x x x x
SWITCH(small, (void)0)
SWITCH(large, TIMES_8(TIMES_8(TIMES_8(__asm__ volatile("add xzr, xzr, xzr");))))

#define INTERPRETER(name, type, ENTRY, NEXT)                         \
  __attribute__((noinline)) long name(const unsigned char *code) {   \
    static type const table[] = {ENTRY(add), ENTRY(triple), ENTRY(show), ENTRY(stop)}; \
    long value = 0;                                                  \
    goto *NEXT;                                                      \
    add: value += 5; goto *NEXT;                                     \
    triple: value *= 3; goto *NEXT;                                  \
    show: printf("%ld\n", value); goto *NEXT;                        \
    stop: return value;                                              \
  }
#define ADDRESS(label) &&label
#define DISTANCE(label) &&label - &&add
INTERPRETER(by_address, void *, ADDRESS, table[*code++])
#ifndef __clang__ // It joins the gotos into one, in another block than their loads.
INTERPRETER(by_distance, int, DISTANCE, (&&add + table[*code++]))
#else
#define by_distance by_address
#endif

unsigned char code[] = {0, 1, 1, 2, 0, 0, 2, 1, 0, 2, 3};
int main(int count, char **arguments) {
  printf("%u %u %ld %ld\n", small(count), large(count), by_address(code), by_distance(code));
}
END
mkdir in
tool gcc -O2 -s --param case-values-threshold=4 tables.c -o in/gcc
fixed=(-O2 -s --param case-values-threshold=4 -fno-pie -no-pie "-Wl,--build-id=none" tables.c)
tool gcc "${fixed[@]}" -fno-section-anchors -o in/gcc-fixed
# From an anchor, gcc adds the index before it loads. That table stays aimed at the original.
tool gcc "${fixed[@]}" -o in/gcc-anchored
clang --target=aarch64-linux-gnu -O2 -s tables.c -o in/clang
clang --target=aarch64-linux-gnu -O2 -s -mllvm -aarch64-enable-compress-jump-tables=false tables.c -o in/clang-words
programs=(gcc gcc-fixed clang clang-words)
all_modes "${programs[@]}" gcc-anchored
for program in "${programs[@]}"; do
  expect_trace "optimized/$program" '.dispatches > 150 and .through_clones == .dispatches'
done
