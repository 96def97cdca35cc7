#!/bin/bash
# A program saves addresses of functions and labels in a file, as offsets. Every build writes the
# same file, and can compare what it loads with its own addresses, and go there.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

cat >program.c <<'C'
#include <stdio.h>
#include <string.h>
#define STEP(name, result) __attribute__((noipa)) long name(long x) { return result; }
STEP(twice, 2 * x + 1) STEP(halve, x / 2 + 7) STEP(square, x * x % 1009) STEP(negate, 5000 - x)
static long (*const steps[])(long) = {twice, halve, square, negate};
static struct { long steps[4], formed, labels[4]; } saved;
static char basis;

// Without code, it saves its labels.
__attribute__((noipa)) static long interpret(void **code, long x) {
  static void *const labels[] = {&&add, &&mix, &&again, &&stop};
  long turns = 3000;
  void **next = code;
  if (code)
    goto **next++;
  for (int i = 0; i < 4; i++)
    saved.labels[i] = (char *)labels[i] - &basis;
  return 0;
add: x += turns; goto **next++;
mix: x ^= x >> 3; goto **next++;
again: if (--turns) next = code; goto **next++;
stop: return x + (code[0] == labels[0]);
}

int main(int count, char **arguments) {
  if (!strcmp(arguments[1], "save")) {
    for (int i = 0; i < 4; i++)
      saved.steps[i] = (char *)steps[i] - &basis;
    saved.formed = (char *)square - &basis;
    interpret(NULL, 0);
    return fwrite(&saved, sizeof saved, 1, stdout) != 1;
  }
  if (fread(&saved, sizeof saved, 1, stdin) != 1)
    return 1;
  long x = 1, matches = 0;
  for (int i = 0; i < 40000; i++) {
    long (*step)(long) = (long (*)(long))(&basis + (i % 8 < 4 ? saved.steps[i % 8] : saved.formed));
    matches += (step == steps[i % 4]) + (step == square);
    x = step(x);
  }
  void *code[4];
  for (int i = 0; i < 4; i++)
    code[i] = &basis + saved.labels[i];
  printf("%ld %ld\n", matches, interpret(code, x));
}
C
for ARCH in x86_64 aarch64; do
  compile "in/$ARCH/pie" <program.c
  compile "in/$ARCH/fixed" -fno-pie -no-pie <program.c
done

mkdir counts
check() {
  rewrite in "$@"
  expect_report "$1" 'all(.images[]; .status == "rewritten")'
  for program in in/*/*; do
    ARCH=$(basename "$(dirname "$program")")
    run "$program" save >saved
    expected=$(run "$program" load <saved)
    expect_equal "${expected% *}" 50000 "the original's number of matches"
    output=$1/${program#in/}
    BFARM_PROFILE_DIR=$PWD/counts run "$output" save | cmp - saved || fail "$output saves other addresses"
    expect_equal "$(BFARM_PROFILE_DIR=$PWD/counts run "$output" load <saved)" "$expected" "the output of $output"
  done
}
check shuffled shuffle
check instrumented instrument
check optimized optimize 0 'profiles: ["counts"]'
check eager optimize 0 'profiles: ["counts"], options: {eager: true}'
