#!/bin/bash
# -mharden-sls puts a barrier after each return and indirect jump. Copies keep them, and gain no
# indirect call that the compiler would have hardened.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

cat >source.c <<'C'
#include <stdlib.h>
#define OWN __attribute__((noipa)) static
OWN int small(int x) { return x * 77 + 1234; }
OWN int through(int (*f)(int), int x) { return x ? f(x) : 7; }
OWN int pick(int x) {
  switch (x & 7) {
  case 0: return small(x) + 1;
  case 1: return atoi("12");
  case 2: return x * x;
  case 3: return through(small, x) - 5;
  case 4: return x >> 3;
  case 5: return small(-x) * 3;
  case 6: return x / 9;
  }
  return -1;
}
int (*volatile pointer)(int) = pick;
int work(void) {
  unsigned sum = 0;
  for (int i = 0; i < 20000; i++) sum += pointer(i);
  return sum;
}
C

# Prints how many returns and indirect jumps the copies have, and how many lack a barrier.
count_exits() {
  tool objdump -d --no-show-raw-insn -j .bfarm.text.hot -j .bfarm.text.cold "$1" |
    awk '/^ +[0-9a-f]+:/ { bare += open && $2 != "int3" && $2 != "dsb"
                           open = $2 == "ret" || $2 == "br" || ($2 == "jmp" && $3 ~ /^\*/); all += open }
         END { print all, bare + open }'
}

for ARCH in x86_64 aarch64; do
  need "$ARCH-linux-gnu-gcc"
  # Without the C library's start-up files, whose code is not hardened.
  compile $ARCH/libwork.so -mharden-sls=all -shared -fPIC -nostartfiles -s <source.c
  # shellcheck disable=SC2016 # $ORIGIN is the loader's.
  compile $ARCH/program -L$ARCH -lwork -Wl,-rpath,'$ORIGIN' <<<'int printf(const char *, ...), work(void); int main(void) { printf("%d\n", work()); }'
  rewrite $ARCH $ARCH.shuffled shuffle
  optimize $ARCH $ARCH.optimized 'eager: true'
  for variant in counting shuffled optimized; do
    same_behaviour $ARCH/program $ARCH.$variant/program
    read -r all bare < <(count_exits $ARCH.$variant/libwork.so)
    ((all >= 5 && bare == 0)) || fail "$bare of $all exits in $ARCH.$variant have no barrier"
  done
done
