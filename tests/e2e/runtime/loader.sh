#!/bin/bash
# Instrumented copies of ld.so and libc start programs and count, also after strip.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/runtime/counting.bash
. "$HERE/counting.bash"
need aarch64-linux-gnu-gcc qemu-aarch64

# Linux before 6.7 zeroes an interpreter's .bss only after its last segment, and fails if that ends
# inside a read-only page.
expect_fit_for_old_kernels() {
  local address stored size
  while read -r _ _ address _ stored size _; do
    expect_equal $((stored)) $((size)) "the stored size of a segment of $1"
    end=$((address + size))
  done < <(readelf -lW "$1" | grep LOAD)
  expect_equal $((end % $2)) 0 "the end of $1 within its page"
}

for ARCH in x86_64 aarch64; do
  case $ARCH in
  x86_64) loader=ld-linux-x86-64.so.2 page=4096 ;;
  aarch64) loader=ld-linux-aarch64.so.1 page=65536 ;;
  esac
  mkdir "$ARCH"
  cp -L "$(tool gcc "-print-file-name=$loader")" "$(tool gcc -print-file-name=libc.so.6)" "$ARCH"
  out=$PWD/$ARCH-out
  rewrite "$ARCH" "$out" instrument
  compile program "-Wl,-rpath,$out,-I,$out/$loader" <<'END'
#include <stdio.h>
#include <stdlib.h>
int main(void) { printf("%.3f\n", strtod("2.5e1", NULL) / 3); }
END
  for round in plain stripped; do
    expect_fit_for_old_kernels "$out/$loader" "$page"
    expect_equal "$(count_into "$ARCH-$round" run ./program)" 8.333 "the output"
    expect_equal "$(run "$out/$loader" ./program)" 8.333 "the output through the loader"
    (($(edges "$ARCH-$round" "$loader") > 1000 && $(edges "$ARCH-$round" libc.so.6) > 100)) ||
      fail "too little was counted on $ARCH"
    tool strip "$out"/*.so.*
  done
done
