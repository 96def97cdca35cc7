#!/bin/bash
# A program that may find its own dynamic section keeps its relocations in DT_RELA. One that only
# looks for its code gets RELR.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/start-up/common.bash
. "$HERE/common.bash"

for ARCH in x86_64 aarch64; do
  need "$ARCH-linux-gnu-gcc"
  [ "$ARCH" = "$(uname -m)" ] || need "qemu-$ARCH"
  grep -q GLIBC_ABI_DT_RELR "$(tool gcc -print-file-name=libc.so.6)" || skip "glibc is older than 2.36"
  for way in BY_{CALLBACK,CALLER,VARIABLE,VECTOR,HEADER,ARGUMENT,SYMBOL,DLADDR,OBJECT,DLINFO,DLADDR1,DEBUG} ONLY_NAMES; do
    compile "$ARCH/$way" -s -fPIE -pie "-D$way" <"$HERE/own-relocations.c"
  done
  compile "$ARCH/BY_SLOT" -s -fPIE -pie -DBY_CALLBACK -fno-plt <"$HERE/own-relocations.c"
  compile "$ARCH/BY_PLAIN_CODE" -s -fPIE -pie -DBY_CALLBACK -O0 <"$HERE/own-relocations.c"
  for way in BY_{SYMBOL,HEADER,VECTOR}; do
    compile "$ARCH/$way-blind" -s -fPIE -pie "-D$way" -fno-{asynchronous-,}unwind-tables <"$HERE/own-relocations.c"
  done
  [ $ARCH != x86_64 ] || compile "$ARCH/BY_FAR_CALL" -s -fPIE -pie -DBY_CALLBACK -mcmodel=large <"$HERE/own-relocations.c"
  rewrite "$ARCH" "out-$ARCH" optimize 0 'options: {assume_new_glibc: true}'
  cp -a "$ARCH" "laid-$ARCH"
  cp -a "out-$ARCH/." "laid-$ARCH"
  for program in "laid-$ARCH"/BY_*; do
    expect_equal "$(run "$program")" 900 "the number of relocations that $program finds"
  done
  has_relr "laid-$ARCH/ONLY_NAMES" || fail "a program for $ARCH that only looks for its code gets no RELR"
  expect_equal "$(run "laid-$ARCH/ONLY_NAMES")" word
done
