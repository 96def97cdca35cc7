#!/bin/bash
# An inlined call without an instruction of its own has an empty range, at which gdb 18 stops. That
# must lie in the copy.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/debug/debug.bash
. "$HERE/debug.bash"
need llvm-dwarfdump

compile_cxx in/program -g <<'END'
#include <stdio.h>
struct node {
  bool flag;
  bool is_dirty() const { return flag; }
};
__attribute__((noipa)) void show(node *item) {
  puts("first");
  if (item->is_dirty())
    puts("dirty");
}
int main() {
  node item = {true};
  show(&item);
}
END
llvm-dwarfdump in/program | awk '/DW_AT_low_pc/ { low = $2 } /DW_AT_high_pc/ && $2 == low { print low }' | tr -d '()' >empty
[ -s empty ] || skip "the compiler makes no empty range"
rewrite in out shuffle
copy=$("$COMPARE" addresses out/program | while read -r new old; do
  ((16#${old#0x} != $(head -n 1 empty))) || printf '0x%016x' $((16#${new#0x}))
done)
llvm-dwarfdump out/program >entries
expect_text entries "[$copy, $copy)"
