#!/bin/bash
# A program that opens some page of code for writing keeps every function whose address it takes.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/evidence/common.bash
. "$HERE/common.bash"
need clang-14 x86_64-linux-gnu-gcc aarch64-linux-gnu-gcc qemu-aarch64

variants=("gcc -O0" "gcc -O2" "clang-14 -O0" "clang-14 -O2 -fno-pie -no-pie")
turn=0
for ARCH in x86_64 aarch64; do
  mkdir "$ARCH" && cd "$ARCH"
  # The variants take turns, unless ALL_VARIANTS is set.
  for way in {0..5} {7..14} {20..25}; do
    turn=$((turn + 1))
    for variant in "${!variants[@]}"; do
      # shellcheck disable=SC2086 # A compiler and its flags.
      if [ -n "${ALL_VARIANTS:-}" ] || [ $((turn % 4)) = "$variant" ]; then
        build "$HERE/patcher.c" ${variants[variant]} -DWAY="$way"
      fi
    done
  done
  build "$HERE/patcher.c" gcc -O2 -DWAY=0 -fno-plt
  build "$HERE/patcher.c" gcc -O2 -DWAY=1 -static
  build "$HERE/patcher.c" gcc -O2 -DWAY=6 -Wa,--no-warn -Wl,--no-warn-rwx-segments
  check_modes
  cd ..
done

# The large code model takes the address of all that it calls, as a distance from the GOT.
ARCH=x86_64
build "$HERE/patcher.c" gcc -O2 -DWAY=0 -mcmodel=large
rewrite in large shuffle
expect_report large "any(.images[].skips[]; .address == \"$(printf %#x "0x$(awk '/kept_victim/ {print $1}' names/*)")\")"
