#!/bin/bash
# Stripped loaders of other releases of glibc bind alike with the index, or are left without it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/index/scene.bash
. "$HERE/scene.bash"
need aarch64-linux-gnu-gcc qemu-aarch64

root_of() { echo "$CONDA/sysroot_linux-${ARCH/x86_64/64}=$1/$ARCH-conda-linux-gnu/sysroot"; }

mkdir stock
for ARCH in x86_64 aarch64; do
  for release in 2.17 2.28 2.34 2.39; do
    need_conda "sysroot_linux-${ARCH/x86_64/64}=$release"
    tool strip "$(root_of $release)"/lib64/ld-linux-*.so.? -o "stock/$ARCH-$release"
  done
done
rewrite stock out optimize 0 'options: {index_symbols: true}'
rewrite stock checking optimize 0 'options: {check_index: true}'
expect_report out '[.images[] | select(.path | endswith("2.17")) | any(.warnings[]; test("before 2.30"))] == [true, true]'

for ARCH in x86_64 aarch64; do
  oldest=$(root_of 2.28)
  build_scene "--sysroot=$oldest" "-B$oldest/usr/lib64" "-L$oldest/usr/lib64" "-L$oldest/lib64"
  for release in 2.28 2.34 2.39; do
    loader=$ARCH-$release start=("LD_LIBRARY_PATH=$(root_of $release)/lib64" "$ARCH/scene")
    same_bindings "stock/$loader" "out/$loader" "${start[@]}"
    same_bindings "stock/$loader" "checking/$loader" LD_BIND_NOW=1 "${start[@]}"
    expect_index "stock/$loader" "out/$loader" "${start[@]}"
    expect_sealed "out/$loader" "${start[0]}"
  done
done
