#!/bin/bash
# Backtraces and exceptions pass through the frames of a rewritten glibc loader.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need aarch64-linux-gnu-g++ qemu-aarch64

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
cat >program.cc <<'C'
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
for ARCH in x86_64 aarch64; do
  loader=ld-linux-x86-64.so.2
  [ $ARCH = x86_64 ] || loader=ld-linux-aarch64.so.1
  compile library.so -shared -fPIC <library.c
  compile_cxx program -rdynamic <program.cc
  mkdir $ARCH
  cp -L "$(tool gcc "-print-file-name=$loader")" $ARCH
  for mode in shuffle instrument; do
    rewrite $ARCH $ARCH-$mode $mode
    # The search for evidence may keep two more. One is the loader's main function, which it gives as the
    # caller of a dlopen, and tests against each object's bounds.
    expect_report $ARCH-$mode '.images[0] | .functions.rewritten > 200 and
      ([.skips[].reason] - ["debugger-hook", "signal-frame", "system-call"] |
        length <= 3 and . - ["bounds-tested", "bytes-written"] == ["loader-frame"])'
    BFARM_PROFILE_DIR=$PWD same_behaviour "$ARCH/$loader" "$ARCH-$mode/$loader" ./program
    expect_text after.out "caught 7; 1"
  done
done

# Where bfarm cannot raise the loader's idea of its own end, only functions without calls move.
compile unknown/loader.so -shared -fPIC -nostartfiles <<'C'
int _rtld_global;
int leaf(int x) { return x + _rtld_global; }
int caller(int (*callback)(void)) { return callback() + 1; }
C
rewrite unknown unknown-out shuffle
expect_report unknown-out '.images[0] | .functions.rewritten == 1 and [.skips[] | [.name, .reason]] == [["caller", "loader-frame"]]'
