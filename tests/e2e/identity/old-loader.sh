#!/bin/bash
# Before 2.28, glibc's loader serves only callers below its _etext, and its copies are among those.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need aarch64-linux-gnu-gcc qemu-aarch64
need_conda sysroot_linux-64=2.17
need_conda sysroot_linux-aarch64=2.17

cat >program.c <<'C'
#include <dlfcn.h>
#include <stdio.h>
int main(void) {
  void *library = dlopen("./library.so", RTLD_LAZY);
  puts(library ? "loaded" : dlerror());
  return !library;
}
C
for ARCH in x86_64 aarch64; do
  root=$(echo "$CONDA"/sysroot_linux-*=2.17/$ARCH-conda-linux-gnu/sysroot)
  loader=$(basename "$root"/lib64/ld-linux-*)
  # Making the stack executable is one of the services that check their caller.
  compile library.so -shared -fPIC -nostdlib -Wl,-z,execstack <<<'int f(void) { return 1; }' 2>/dev/null
  tool gcc -c -fPIC program.c
  tool gcc -nostdlib -no-pie "$root"/usr/lib64/{crt1.o,crti.o} program.o "$root"/lib64/{libdl.so.2,libc.so.6,"$loader"} \
    "$root"/usr/lib64/{libc_nonshared.a,crtn.o} -o program
  mkdir $ARCH $ARCH-counts
  cp -L "$root/lib64/"{"$loader",libdl.so.2,libc.so.6} $ARCH
  export BFARM_PROFILE_DIR=$PWD/$ARCH-counts
  run "$ARCH/$loader" --library-path $ARCH ./program >/dev/null || skip "glibc 2.17 does not run here"
  for mode in shuffle instrument optimize; do
    members=
    [ $mode != optimize ] || members="profiles: [\"$ARCH-counts\"]"
    rewrite $ARCH $ARCH-$mode $mode 0 "$members"
    expect_report $ARCH-$mode '.images[0] | .functions.rewritten > 30 and
      ([.skips[] | select(.reason == "loader-frame")] | length) <= 1'
    same_behaviour "$ARCH/$loader" "$ARCH-$mode/$loader" --library-path $ARCH-$mode ./program
  done
done
