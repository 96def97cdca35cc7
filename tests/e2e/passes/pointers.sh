#!/bin/bash
# Pointers to a function keep their value, however they are stored.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

cat >source.c <<'C'
#include "probe.h"
#define PLAIN(name, value) FUNCTION(name, "mov $" #value ", %eax\n ret"); int name(void)
PLAIN(stored, 1);
PLAIN(by_distance, 2);
__asm__(".text\n.p2align 4\n.quad 0\n.long 0, 0x12345678");
PLAIN(with_prefix, 3);
PLAIN(first, 4);
PLAIN(second, 5);
PLAIN(third, 6);
PLAIN(also_packed, 7);
#define TABLE(name, ...) struct { long gap; int (*volatile at[4])(void); long end; } name = {0, {__VA_ARGS__}}
__asm__(".section .rodata\n.balign 4\ndistance: .long by_distance - .\n.text");
extern const int distance;
TABLE(lone, stored);
TABLE(odd, by_distance, 0, with_prefix);
TABLE(table, first, second, third, also_packed);
volatile struct __attribute__((packed, aligned(8))) { char pad; int (*pointer)(void); } packed = {0, also_packed};
static int moved(int (*pointer)(void)) { return is_copy(pointer); }
int main(void) {
  printf("%d %d %d %d,", lone.at[0] == stored, (char *)odd.at[0] == (char *)&distance + distance,
         ((int *)odd.at[2])[-1] == 0x12345678, packed.pointer == table.at[3]);
  printf(" %d,", lone.at[0]() + odd.at[0]() + odd.at[2]() + table.at[1]() + packed.pointer());
  printf(" %d %d %d %d %d\n", moved(lone.at[0]), moved(odd.at[0]), moved(odd.at[2]), moved(table.at[1]), moved(table.at[3]));
}
C
compile pie/program "${CPPFLAGS[@]}" <source.c
rewrite pie pie-out shuffle
expect_equal "$(pie-out/program)" "1 1 1 1, 18, 0 0 0 0 0" "the PIE's output"

compile fixed/program "${CPPFLAGS[@]}" -no-pie -fno-pie <source.c
rewrite fixed fixed-out shuffle
expect_equal "$(fixed-out/program)" "1 1 1 1, 18, 0 0 0 0 0" "the fixed program's output"
