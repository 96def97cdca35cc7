# shellcheck shell=bash
# For tests that compare runs with one another.

# A bfarm whose workers fail on demand; see faults.c.
use_faulty_bfarm() {
  # shellcheck disable=SC2034 # tests/lib.sh reads it.
  BFARM=$BUILD/tests/faulty-bfarm
  ulimit -c 0
}

# compile_specimen OUTPUT [FLAG...]: with -static, it has enough code for many shards.
compile_specimen() {
  compile "$@" <<'END'
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) int steps(long n) {
  int count = 0;
  for (; n > 1; count++) n = n % 2 ? 3 * n + 1 : n / 2;
  return count;
}
static int compare(const void *a, const void *b) { return steps(*(long *)a) - steps(*(long *)b); }
int main(void) {
  long numbers[50];
  for (int i = 0; i < 50; i++) numbers[i] = i * 37 + 1;
  qsort(numbers, 50, sizeof *numbers, compare);
  for (int i = 0; i < 50; i++) printf("%ld %g\n", numbers[i], steps(numbers[i]) / 7.0);
}
END
}

# same_outputs A B: the folders are equal, and so are their reports but for how runs went.
same_outputs() {
  local lasting='del(.timings, .retries, .images[].cached)'
  diff -r --no-dereference "$1" "$2" || fail "$2 differs from $1"
  diff <(report "$1" "$lasting") <(report "$2" "$lasting") || fail "the report of $2 differs from that of $1"
}

# compile_large_dwarf OUTPUT SED_SCRIPT [FLAG...]: a program of four units that call one another,
# with enough DWARF to be divided among threads. The script edits their assembly.
compile_large_dwarf() {
  local unit
  for unit in 0 1 2 3; do
    {
      echo "enum { $(seq -f "unit_${unit}_constant_%g," 20000) } constant_$unit;"
      echo "long step_0(long), step_1(long), step_2(long), step_3(long); int printf(const char *, ...);"
      echo "long step_$unit(long n) { long sum = $unit; while (n-- > 0) sum += step_$(((unit + 1) % 4))(n / 2) * n; return sum; }"
      ((unit)) || echo 'int main(void) { printf("%ld", step_0(9) + step_2(7)); }'
    } >"unit-$unit.c"
    tool gcc -O2 -g -fno-eliminate-unused-debug-types -S "${@:3}" -o - "unit-$unit.c" | sed "$2" >"unit-$unit.s"
  done
  mkdir -p "$(dirname "$1")"
  tool gcc "${@:3}" -o "$1" unit-[0-3].s
}
