#!/bin/bash
# With BTI enforced and return addresses signed by either key, calls, switches and throws still land.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

cat >library.cc <<'END'
extern "C" int puts(const char *);
struct Tally { int *count; ~Tally() { ++*count; } };
static __attribute__((noinline)) int leaf(int x) {
  switch (x % 16) {
  case 0: throw x;
  case 1: return x * 7;
  case 2: return puts("two") + x;
  case 3: return leaf(x - 1) + 1;
  case 4: return x ^ 99;
  case 5: return leaf(x + 11) * 2;
  case 6: return x * x;
  case 7: return puts("seven") - x;
  case 8: return x / 3;
  case 9: return x + 1000;
  case 10: return leaf(x - 9) - 2;
  case 11: return x << 4;
  }
  return 0;
}
extern "C" int guarded(int x, int *count) {
  Tally tally{count};
  return leaf(x) + 1;
}
extern "C" int plain(int x) { return x + 1; }
END
compile_cxx in/libkeya.so -shared -fPIC -nostartfiles -mbranch-protection=standard <library.cc
compile_cxx in/libkeyb.so -shared -fPIC -nostartfiles -mbranch-protection=bti+pac-ret+b-key+leaf <library.cc
cat >main.cc <<'END'
#include <cstdio>
extern "C" int guarded(int, int *), plain(int);
int main(int count, char **) {
  int (*volatile call)(int) = plain;
  if (count > 1)
    call = (int (*)(int))((char *)call + 4);
  int cleanups = 0;
  for (int i = 0; i < 40; i++)
    try { printf("%d\n", call(guarded(i, &cleanups))); } catch (int thrown) { printf("%d!\n", thrown); }
  printf("%d\n", cleanups);
}
END
for key in a b; do
  # shellcheck disable=SC2016 # $ORIGIN is the loader's.
  compile_cxx "in/$key" -Lin "-lkey$key" -Wl,-rpath,'$ORIGIN' <main.cc
done
all_modes a b
expect_trace optimized/a '.dispatches > 20 and .through_clones == .dispatches' libkeya.so

# The check is real: a call that misses its landing is an illegal instruction.
[ "$(uname -m)" != aarch64 ] || skip "only qemu is sure to check landings"
expect_status 132 run optimized/a stray
