#!/bin/bash
# What is built for gprof is refused, and gprof still counts a program whose C library is rewritten.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need gprof aarch64-linux-gnu-gcc

cat >program.c <<'END'
__attribute__((noipa)) int counted(int a, int b, int c, int d) { return a + 2 * b + 3 * c + 4 * d; }
int main(void) {
  int sum = 0;
  for (int i = 0; i < 321; i++)
    sum += counted(i, 1, 1, 1) - i;
  return sum != 9 * 321;
}
END
for ARCH in aarch64 x86_64; do
  compile "in/pg-$ARCH" -pg -s <program.c
  compile "in/pg-$ARCH.so" -pg -s -shared -fPIC <program.c
  compile "in/pg-static-$ARCH" -pg -s -static <program.c
  compile "in/plain-$ARCH" <program.c
  compile "in/plain-static-$ARCH" -s -static <program.c
done
compile in/pg-fentry.so -pg -mfentry -shared -fPIC <program.c
# Linked with -pg alone, it counts no calls, but still samples its time.
tool gcc -O2 -c program.c && tool gcc -pg program.o -o in/pg-samples
compile in/plain-variable.so -shared -fPIC <<<'extern int __monstartup __attribute__((weak));
  int f(int x) { return &__monstartup ? __monstartup : x / 7; }'
cp "$(tool gcc -print-file-name=libc.so.6)" in/plain-libc.so.6

rewrite in out instrument
expect_report out '[.images[] | select(.path | startswith("pg-")) | select(.status == "refused")
  | select(.reason | contains("gprof"))] | length == 8'
expect_report out '[.images[] | select(.path | startswith("plain-")) | select(.status == "rewritten")] | length == 6'

compile profiled -pg <program.c
mkdir counts
BFARM_PROFILE_DIR=$PWD/counts LD_PRELOAD=$PWD/out/plain-libc.so.6 ./profiled
[ -n "$(ls counts)" ] || fail "the rewritten C library did not run"
expect_equal "$(gprof -b -p profiled gmon.out | awk '$NF == "counted" { print $4 }')" 321 "the number of calls"

# Training is not at fault if there was nothing to train.
need_machine 'mount namespaces'
rewrite in trained optimize 0 'images: ["pg-x86_64"], train: "in/pg-x86_64"'
expect_report trained '.images[0] | .status == "refused" and (.reason | contains("gprof"))'
