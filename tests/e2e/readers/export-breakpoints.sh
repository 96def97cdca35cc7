#!/bin/bash
# .dynsym names old entries. gdb's breakpoint on an export must stop every call, and must not land
# inside the jump there, as one after the original's prologue would.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/readers/readers.bash
. "$HERE/readers.bash"
need gdb
need_machine ptrace

cat >program.c <<'END'
#include <stdio.h>
__attribute__((noipa)) long exported(long n) {
  volatile char room[200];
  room[n] = 1;
  return printf("%ld\n", n) + room[n];
}
int main(void) {
  long (*volatile pointer)(long) = exported;
  for (int i = 0; i < 20; i++)
    exported(i), pointer(i);
}
END
seq -f "char export_%g_$(printf '%0200d' 0);" 6000 >exports.c
build() { compile "in/$1-x86_64" -rdynamic -fno-omit-frame-pointer "${@:2}" <program.c; }
build plain -s -fcf-protection=none
build marked -s -fcf-protection=full
build crowded -s exports.c # Too many for a .symtab.
build described -g
separate=$(debug_file_of in/usr/lib/debug in/described-x86_64)
mkdir -p "${separate%/*}"
objcopy --only-keep-debug in/described-x86_64 "$separate"
strip in/described-x86_64

# expect_stops MODE NAME PATTERN
expect_stops() {
  gdb -nx -batch -iex "set debug-file-directory $PWD/$1.debug" -ex 'break exported' -ex 'ignore 1 999' \
    -ex 'run >printed' -ex 'info breakpoints' "$1/$2-x86_64" >said 2>&1
  expect_text said 'exited normally'
  cmp printed expected
  grep -qE "already hit ($3) times" said || fail "$1/$2 does not stop $3 times: $(cat said)"
}
in/plain-x86_64 >expected
rewrite_in_all_modes in 'images: ["*-*"]'
for mode in "${MODES[@]}"; do
  expect_stops "$mode" plain 40
  expect_stops "$mode" marked 40
  # Where gdb reads .dynsym, a call through the old entry stops there, and again in the copy.
  expect_stops "$mode" described '40|60'
  expect_stops "$mode" crowded '40|60'
done
strip shuffle/plain-x86_64
expect_stops shuffle plain 20
