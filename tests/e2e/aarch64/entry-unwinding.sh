#!/bin/bash
# A signal handler can unwind from each instruction of an old entry's patch.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

cat >stepper.c <<'END'
#define _GNU_SOURCE
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
char large[SIZE];
static unsigned *place, word;
static int depth;
static void put(unsigned instruction) {
  *place = instruction;
  __builtin___clear_cache((char *)place, (char *)(place + 1));
}
static void on_trap(int number) {
  void *frames[32];
  depth = backtrace(frames, 32);
  put(word);
}
__attribute__((noipa)) int stopped(int x) { return getpid() ? x : 0; }
int (*volatile entry)(int) = stopped;
int main(void) {
  signal(SIGTRAP, on_trap);
  char text[32]; // Through text, since bfarm would leave a function alone that it saw being patched.
  char page[32];
  snprintf(text, sizeof text, "%p", entry);
  for (int i = 0; i < WORDS; i++) {
    place = (unsigned *)strtoul(text, 0, 16) + i;
    word = *place;
    snprintf(page, sizeof page, "%lx", (long)place & -getpagesize());
    mprotect((void *)strtoul(page, 0, 16), getpagesize(), PROT_READ | PROT_WRITE | PROT_EXEC);
    put(0xd4200000); // brk
    depth = 0;
    entry(i);
    printf("%d frames\n", depth);
  }
}
END
# `bti c; b` stands for paciasp and the next instruction, and a far image's veneer for three.
compile in/signed -DSIZE=1 -DWORDS=2 -mbranch-protection=pac-ret <stepper.c
compile in/far -DSIZE='200 << 20' -DWORDS=3 <stepper.c
rewrite in out shuffle 1
expect_whole out
for program in signed far; do
  same_behaviour in/$program out/$program
  expect_equal "$(sort -u after.out)" '7 frames' "the backtraces of $program"
done
