#!/bin/bash
# An address of code is followed to where it is read, by random routes through calls, structures and variables.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
need x86_64-linux-gnu-gcc clang-19 aarch64-linux-gnu-gcc qemu-aarch64

python3 "$HERE/routes.py" 1 120 2 >routes.c

for ARCH in x86_64 aarch64; do
  mkdir $ARCH && cd $ARCH
  build ../routes.c gcc -O0
  build ../routes.c gcc -O2
  build ../routes.c gcc -Os -fno-pie -no-pie
  build ../routes.c clang-19 -O2
  build ../routes.c clang-19 -Oz # On AArch64 this outlines pieces that use any register.
  check_modes
  cd ..
done

# Not every processor runs AVX-512, so only the fates are checked.
ARCH=x86_64
build routes.c gcc -O2 -march=x86-64-v3
build routes.c gcc -O3 -march=x86-64-v4
build routes.c clang-19 -O2 -march=znver4
rewrite in shuffle shuffle
expect_fates shuffle
