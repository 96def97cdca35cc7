#!/bin/bash
# Counters stay out of exclusive sequences, which qemu would forgive, and atomic ones need no LSE.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

compile in/program -pthread -march=armv8-a -mno-outline-atomics <<'END'
#include <pthread.h>
#include <stdio.h>
long total;
__attribute__((noinline)) void step(void) {
  long seen = total;
  while (!__atomic_compare_exchange_n(&total, &seen, seen + 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
    ;
}
void *work(void *unused) {
  for (int i = 0; i < 50000; i++)
    step();
  return unused;
}
int main(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; i++)
    pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < 4; i++)
    pthread_join(threads[i], NULL);
  printf("%ld\n", total);
}
END
rewrite in out instrument 0 'options: {atomic_counters: true}'
expect_whole out

for seed in 1 2 3; do
  rewrite in "seed$seed" shuffle "$seed"
done
for output in out seed?; do
  sequence=$(copies "$output/program" | awk '$2 == "ldaxr", $2 == "stlxr" { print $2 }' | xargs)
  expect_equal "$sequence" 'ldaxr cmp b.ne stlxr' "the exclusive sequence in $output"
done

for processor in cortex-a53 max; do
  mkdir "$processor"
  QEMU_CPU=$processor BFARM_PROFILE_DIR=$PWD/$processor same_behaviour in/program out/program
  "$BFARM" profile convert --to fdata --image in/program "$processor"/* -o "$processor.fdata"
  grep -q ' 1 step 0 0 200000$' "$processor.fdata" || fail "counts were lost on $processor"
done

# A sequence of many blocks gets none either. An atomic counter there would make it fail for ever.
compile long/program <<'END'
#include <stdio.h>
__asm__(".text\nstep: .cfi_startproc\n1: ldxr x1, [x0]\n.rept 12\n tbz x1, #1, 2f\n add x1, x1, #4\n2:\n.endr\n"
        "add x1, x1, #1\n stxr w2, x1, [x0]\n cbnz w2, 1b\n ret\n.cfi_endproc");
__attribute__((visibility("hidden"))) void step(long *);
int main(void) {
  long total = 0;
  for (int i = 0; i < 1000; i++)
    step(&total);
  printf("%ld\n", total);
}
END
rewrite long long-out instrument 0 'options: {atomic_counters: true}'
expect_equal "$(copies long-out/program | awk '$2 == "tbz" || $2 == "tbnz" { tests++ } tests && tests < 12 && $2 ~ /^st/' | wc -l)" 0 \
  'the stores in the sequence'
BFARM_PROFILE_DIR=$PWD/long-counts same_behaviour long/program long-out/program
