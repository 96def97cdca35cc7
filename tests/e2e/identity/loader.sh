#!/bin/bash
# Backtraces and exceptions pass through the frames of a rewritten glibc loader.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

cat >library.c <<'C'
#include <execinfo.h>
#include <stdio.h>
void raise_error(void);
__attribute__((constructor)) static void start(void) {
  void *frames[64];
  printf("%d frames\n", backtrace(frames, 64));
  raise_error();
}
C
compile library.so -shared -fPIC <library.c
loader=ld-linux-x86-64.so.2
mkdir in
cp -L "$(tool gcc "-print-file-name=$loader")" in
compile_cxx program -rdynamic <<'C'
#include <cstdio>
#include <dlfcn.h>
#include <unistd.h>
extern "C" void raise_error() { throw 7; }
// Called through a pointer, since the header promises that dlopen throws nothing.
void *(*volatile open_library)(const char *, int) = dlopen;
int main() {
  try {
    open_library("./library.so", RTLD_NOW);
  } catch (int error) {
    Dl_info place;
    std::printf("caught %d; %d\n", error, dladdr(dlsym(0, "_dl_get_tls_static_info"), &place));
  }
  std::fflush(stdout), _exit(0);
}
C
for mode in shuffle instrument; do
  rewrite in "$mode" "$mode"
  expect_report "$mode" '.images[0] | .functions.rewritten > 20 and any(.skips[]; .reason == "loader-frame")'
  BFARM_PROFILE_DIR=$PWD same_behaviour "in/$loader" "$mode/$loader" ./program
  expect_text after.out "caught 7; 1"
done
