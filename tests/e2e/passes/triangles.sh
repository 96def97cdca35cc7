#!/bin/bash
# However many if-then triangles a function has, its layout takes no more branches than the compiler's.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

# triangles COUNT: a program in which each skips its middle block nine times in sixteen.
triangles() {
  compile "in-$1/program" "${CPPFLAGS[@]}" <<C
#include "probe.h"
FUNCTION(chain, "mov %edi, %eax\n and \$15, %edi\n .rept $1\n cmp \$8, %edi\n jbe 1f\n add %edi, %eax\n1: rol %eax\n .endr\n ret");
unsigned chain(unsigned);
int main(void) {
  unsigned sum = 0;
  for (unsigned i = 0; i < 640; i++) sum += chain(i);
  printf("%u\n", sum);
}
C
}

# The last is too large to be scored. Joining the heaviest edges would be wrong for all.
for count in 5 500 3000; do
  triangles $count
  for options in '' 'ext_tsp: false'; do
    rm -rf out out.*
    optimize "in-$count" out "$options"
    same_behaviour "in-$count/program" out/program
    expect_report out '.images[0].figures | .taken_branches_after <= .taken_branches_before'
  done
done
