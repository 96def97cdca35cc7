#!/bin/bash
# A function keeps its address, however adrp and add form it, in copies and in old code.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

{
  # An adrp whose uses are not known keeps all functions of its page in place.
  for name in paired only_formed by_adr shared_page joined; do
    printf '.text\n.balign 4096\nnop\n'
    function_of $name <<<"mov w0, #${#name}; ret"
  done
  printf '.balign 4096\n'
  # The entry's patch overwrites the first adrp.
  function_of interleaved <<'END'
  adrp x3, paired
  adrp x2, only_formed
  add x1, x3, :lo12:paired
  add x2, x2, :lo12:only_formed
  mov x3, #0
  stp x1, x2, [x0]
  ret
END
  # With no FDE and no size, this is not even a function.
  printf '.globl enter_old\nenter_old: b 1f\n'
  function_of never_entered <<'END'
  ret
1:adrp x0, paired
  add x0, x0, :lo12:paired
  ret
END
  function_of others <<'END'
  adr x1, by_adr
  adrp x2, shared_page
  add x3, x2, :lo12:shared_page
  add x2, x2, :lo12:shared_page
  adrp x4, joined
  cbnz x0, 1f
  adrp x4, joined
1:add x4, x4, :lo12:joined
  stp x1, x2, [x0]
  stp x3, x4, [x0, #16]
  ret
END
} >pointers.s
cat >main.c <<'END'
#include <stdio.h>
typedef int function(void);
function paired, by_adr, shared_page, joined, *enter_old(void);
void interleaved(function **), others(function **);
function *volatile stored[] = {paired, by_adr, shared_page, joined};
extern char end[];
int main(int count, char **arguments) {
  function *formed[6];
  interleaved(formed), others(formed + 2);
  printf("%d %d %d %d %d %d", formed[0] == stored[0], enter_old() == stored[0], formed[2] == stored[1],
         formed[3] == stored[2], formed[4] == stored[2], formed[5] == stored[3]);
  for (int i = 0; i < 6; i++)
    printf(" %d", count > 1 ? (char *)formed[i] > end : formed[i]());
  puts("");
}
END
compile in/program pointers.s <main.c
all_modes program
for output in shuffled optimized; do
  expect_equal "$(run $output/program moved)" '1 1 1 1 1 1 0 0 0 0 0 0' "what moved when $output"
done
rewrite in trapped shuffle 1 'options: {trap_old_code: true}'
expect_whole trapped
same_behaviour in/program trapped/program
