#!/bin/bash
# A profile straightens the hot path, paths that it never saw still work, and each pass can be turned off.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

compile in/program "${CPPFLAGS[@]}" <<'C'
#include "probe.h"
static int copies;
FUNCTION(two_ways, "test $1, %edi\n jz 1f\n lea 1(%rdi), %eax\n jmp 2f\n1: lea 2(%rdi), %eax\n2: add $3, %eax\n ret");
unsigned two_ways(unsigned);
__attribute__((noinline)) unsigned work(unsigned rounds, unsigned rare) {
  unsigned sum = 1;
  for (unsigned i = 0; i < rounds; i++) {
    // The compiler is misled into putting the usual path out of line.
    if (__builtin_expect(i % 64 == 0, 1)) sum += 3;
    else __asm__ volatile("rol $3, %0" : "+r"(sum));
    if (i == rare) copies += in_copy();
    switch (sum % 7) {
    case 0: sum += two_ways(i); break;
    case 1: sum ^= i * 7; break;
    case 2: sum = sum * 3 + 1; break;
    case 3: sum -= 11; break;
    case 4: sum += sum << 5; break;
    case 5: sum = ~sum; break;
    default: sum >>= 1;
    }
  }
  if (rare == 9) printf("late %d, ", in_copy());
  return sum;
}
int main(int argc, char **argv) {
  unsigned sum = work(400000, atoi(argv[1]));
  printf("%u %d\n", sum, copies);
}
C
read -r sum _ < <(in/program -1)
optimize in out '' -1
expect_report out '.images[0].figures | .taken_branches_after < .taken_branches_before * 0.7 and .cold_bytes > 0'
expect_equal "$(out/program -1)" "$sum 0"
# Cold code inside the loop is copied. After it, the original will do.
expect_equal "$(out/program 9)" "late 0, $sum 1" "the output on new paths"
optimize in whole 'leave_cold_code: false'
expect_equal "$(whole/program 9)" "late 1, $sum 1" "the same with all cold code copied"

for switch in reorder_blocks split_functions clone_jump_tables remove_nops duplicate_tails align_code order_functions; do
  optimize in "$switch" "$switch: false"
  expect_equal "$("$switch/program" -1)" "$sum 0" "the output without $switch"
  ! cmp -s "$switch/program" out/program || fail "$switch changes nothing"
done

optimize in huge 'huge_pages: true'
expect_equal "$(huge/program -1)" "$sum 0"
read -r offset address < <(tool readelf -lW huge/program | awk '$1 == "LOAD" && $NF == "0x200000" { print $2, $3 }')
expect_equal "$((offset % 0x200000)) $((address % 0x200000))" "0 0" "the hot text's place in a huge page"
