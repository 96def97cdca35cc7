#!/bin/bash
# A library's calls to its own exports go past a gate to the copy, and can still be interposed.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

cat >library.c <<'C'
#include <stdio.h>
long small(long x) { return x * 3 + 1; }
long framed(long x) { char text[32]; return snprintf(text, sizeof text, "%ld", x) + small(x); }
long tail(long x) { return framed(x ^ 5); }
long (*address(void))(long) { return framed; }
long work(long n) { long sum = 0; for (long i = 0; i < n; i++) sum += framed(i) + tail(i) + small(sum & 7); return sum; }
C
cat >interposer.c <<'C'
#define _GNU_SOURCE
#include <dlfcn.h>
long small(long x) { return -x; }
long framed(long x) { return 1000 + ((long (*)(long))dlsym(RTLD_NEXT, "framed"))(x); }
C
for ARCH in x86_64 aarch64; do
  need "$ARCH-linux-gnu-gcc"
  compile "$ARCH.interposer.so" -shared -fPIC <interposer.c
  for binding in lazy now; do
    root=$ARCH-$binding
    compile $root/libwork.so -shared -fPIC -s -Wl,-z,$binding <library.c
    # shellcheck disable=SC2016 # $ORIGIN is the loader's.
    compile $root/program -L$root -lwork -Wl,-rpath,'$ORIGIN' -w <<'C'
long work(long), framed(long), (*address(void))(long);
int main(void) { __builtin_printf("%ld %d\n", work(3000), address() == framed); }
C
    optimize $root $root.out
    tool nm $root.out/libwork.so >symbols
    expect_text symbols framed.gate
    same_behaviour $root/program $root.out/program
    cp after.out alone
    # Under qemu, only the guest is to load it.
    variable=$([ "$ARCH" = "$(uname -m)" ] && echo LD_PRELOAD= || echo QEMU_SET_ENV=LD_PRELOAD=)
    interposed() (export "$variable$PWD/$ARCH.interposer.so" && run "$1/program")
    [ "$(interposed $root)" != "$(cat alone)" ] || fail 'nothing was interposed'
    expect_equal "$(interposed $root.out)" "$(interposed $root)" "the result of $root with an interposer"
  done
done
