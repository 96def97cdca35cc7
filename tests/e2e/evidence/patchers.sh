#!/bin/bash
# A program that opens some page of code for writing keeps every function whose address it takes.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
need clang-14 x86_64-linux-gnu-gcc aarch64-linux-gnu-gcc qemu-aarch64

for ARCH in x86_64 aarch64; do
  mkdir "$ARCH" && cd "$ARCH"
  for way in 0 1 2 3 4 5 7 8 9 10; do
    build "$HERE/patcher.c" gcc -O0 -DWAY=$way
    build "$HERE/patcher.c" clang-14 -O2 -DWAY=$way -fno-pie -no-pie
    [ -z "${ALL_VARIANTS:-}" ] || build "$HERE/patcher.c" gcc -O2 -DWAY=$way
  done
  build "$HERE/patcher.c" gcc -O2 -DWAY=0 -fno-plt
  build "$HERE/patcher.c" gcc -O2 -DWAY=1 -static
  build "$HERE/patcher.c" gcc -O2 -DWAY=6 -Wa,--no-warn -Wl,--no-warn-rwx-segments
  check_modes
  cd ..
done
