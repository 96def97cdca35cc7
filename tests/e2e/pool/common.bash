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
