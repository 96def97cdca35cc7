#!/bin/bash
# Code that training missed calls the copies directly, and interposition goes on working.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

cat >library.c <<'C'
#define APART __attribute__((noipa))
static volatile int noise;
APART static int inner(int x) { noise += x; return noise > 0 ? x * 3 : x + noise; }
APART int shared(int x) { noise++; return x + 1; }
int trained(int x) {
  int sum = inner(x) + shared(x);
  return x < 0 ? inner(-x) * 7 + sum : sum;
}
int untrained(int x) { return inner(x) + shared(x); }
int untrained_tail(int x) { return shared(x + 1); }
C
cat >main.c <<'C'
#include <stdio.h>
int trained(int), untrained(int), untrained_tail(int);
int main(int count, char **arguments) {
  int sum = 0;
  for (int i = 0; i < 100; i++) sum += trained(i);
  if (count > 1) printf("%d %d %d %d\n", sum, trained(-4), untrained(5), untrained_tail(6));
}
C

# changed_calls OUTPUT FUNCTION: how many calls and jumps of its old code have other bytes.
changed_calls() {
  local folder
  for folder in "$ARCH" "$1"; do
    tool objdump -d --no-addresses --start-address="$(start_of "$2")" --stop-address="$(end_of "$2")" \
      "$folder/library.so" | grep -P '\t(call|jmp|bl|b)\s' | cut -f2 >"$folder.calls"
  done
  grep -cvxFf "$1.calls" "$ARCH.calls" || true
}
symbol() { tool nm -D --portability "$ARCH/library.so" | awk -v name="$1" -v field="$2" '$1 == name { print "0x" $field }'; }
start_of() { symbol "$1" 3; }
end_of() { echo $(($(symbol "$1" 3) + $(symbol "$1" 4))); }

for ARCH in x86_64 aarch64; do
  need "$ARCH-linux-gnu-gcc"
  compile $ARCH/library.so -shared -fPIC -s -Wl,-soname,library.so <library.c
  # shellcheck disable=SC2016 # The loader expands $ORIGIN.
  compile $ARCH/program $ARCH/library.so -Wl,-rpath,'$ORIGIN' <main.c
  compile $ARCH.interposed $ARCH/library.so -Wl,-rpath,"$PWD/$ARCH.used" -rdynamic \
    < <(cat main.c && echo 'int shared(int x) { return x * 1000; }')

  optimize $ARCH $ARCH.out
  same_behaviour $ARCH/program $ARCH.out/program all
  ln -s $ARCH $ARCH.used
  expected=$(run ./$ARCH.interposed all)
  [ "$expected" != "$(cat before.out)" ] || fail "nothing is interposed"
  ln -sfn $ARCH.out $ARCH.used
  expect_equal "$(run ./$ARCH.interposed all)" "$expected" "the interposed result"

  optimize $ARCH $ARCH.kept 'retarget_calls: false'
  expect_equal "$(changed_calls $ARCH.kept untrained)" 0 "the calls changed without retarget_calls"
  expect_equal "$(changed_calls $ARCH.out untrained)" 2 "the calls changed in a function that stayed"
  expect_equal "$(changed_calls $ARCH.out untrained_tail)" 1 "the tail calls changed"
  (($(changed_calls $ARCH.out trained) > 0)) || fail "no call changed in an original that a cold path runs"
done

# Several workers look for the calls of a large library, and the bytes must not show who was first.
ARCH=x86_64
mkdir large
cp "$(tool gcc -print-file-name=libc.so.6)" large
{
  echo "E cpu-clock"
  tool nm -D --without-symbol-versions large/libc.so.6 | awk '$3 == "malloc" || $3 == "free" { print "S", $1, 500 }'
} >large.samples
JOBS=1 rewrite large large.1 optimize 0 'profiles: ["large.samples"]'
(($("$BFARM" inspect large.1/libc.so.6 --json | jq .output.patches.call) > 100)) || fail "few calls changed"
for jobs in 2 3 4 8; do
  JOBS=$jobs rewrite large large.$jobs optimize 0 'profiles: ["large.samples"]'
  cmp large.1/libc.so.6 large.$jobs/libc.so.6
done
