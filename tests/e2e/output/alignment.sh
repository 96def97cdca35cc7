#!/bin/bash
# Data that asks for more alignment than a page has it, however room is made for the headers.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need ld.gold ld.lld ld.mold

# The note cannot move, so the headers go elsewhere.
cat >program.c <<'END'
#include <stdio.h>
__asm__(".pushsection .note.acme,\"a\",%note\n.balign 4\n.long 4,4,1\n.asciz \"acm\"\n.long 7\n.popsection");
char aligned[64] __attribute__((aligned(1 << 20))) = {1};
char *volatile pointer = aligned;
int main(void) { printf("%zx\n", (size_t)pointer % (1 << 20)); }
END
largest_alignment() { readelf -lW "$1" | awk '$1 == "LOAD" { print $NF }' | xargs printf '%d\n' | sort -n | tail -n 1; }

for linker in bfd gold lld mold; do
  compile "in/$linker" -fpie -pie "-fuse-ld=$linker" <program.c
done
rewrite in out shuffle
expect_report out 'all(.images[]; .status == "rewritten")'
for linker in bfd gold lld mold; do
  strip "out/$linker" -o stripped
  for output in "out/$linker" ./stripped; do
    (($(largest_alignment "$output") >= 1 << 20)) || fail "$output of $linker lost its alignment"
    # Linux heeds it from 5.10 on.
    [ "$(run "in/$linker")" != 0 ] || expect_equal "$(run "$output")" 0 "the misalignment with $linker"
  done
done
