# shellcheck shell=bash
# Programs that depend on what a function's or a label's address is.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib.sh"
CC=gcc

cat >table.h <<'C'
#include <stdint.h>
#include <stdio.h>
#define F(name, factor) __attribute__((noinline)) int name(int x) { return x * factor + factor; }
F(a, 3) F(b, 5) F(c, 7) F(d, 11) F(e, 13)
int (*volatile table[])(int) = {a, b, c, d, e};
C

# check NAME EXPECTED FLAG... <SOURCE: builds with $CC, and runs the program before and after.
check() {
  local compiler=(tool gcc)
  [ "$CC" = gcc ] || compiler=(clang "--target=$ARCH-linux-gnu")
  mkdir "$1"
  "${compiler[@]}" -O2 -w -I. -I"$TESTS/e2e/passes" -o "$1/program" -x c - -x none "${@:3}"
  expect_equal "$(run "$1/program")" "$2" "the original's output for $1"
  JOBS=1 rewrite "$1" "$1-out" shuffle
  expect_equal "$(run "$1-out/program")" "$2" "the output for $1"
}
