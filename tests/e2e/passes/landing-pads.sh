#!/bin/bash
# Each part of a copy has a table that names only places in that part, in the original's encodings.
# The routine here traps on any other, and on a place that lacks the marker for indirect branches.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

cat >routine.c <<'C'
#include <stdio.h>
#include <unwind.h>
#define PARAMETERS int version, _Unwind_Action actions, _Unwind_Exception_Class class, \
  struct _Unwind_Exception *exception, struct _Unwind_Context *context
_Unwind_Reason_Code __real___gxx_personality_v0(PARAMETERS);
extern const char etext[];
_Unwind_Reason_Code __wrap___gxx_personality_v0(PARAMETERS) {
  const unsigned char *table = _Unwind_GetLanguageSpecificData(context);
  char *start = (char *)_Unwind_GetRegionStart(context);
  _Unwind_Reason_Code code = __real___gxx_personality_v0(version, actions, class, exception, context);
  if (code != _URC_INSTALL_CONTEXT) return code;
  unsigned *pad = (unsigned *)_Unwind_GetIP(context);
  int is_marked = *pad == 0xfa1e0ff3 || (*pad & ~0x40) == 0xd503249f; // endbr64, bti j or bti jc
  if (table[0] != 0xff || _Unwind_FindEnclosingFunction(pad + 1) != start || !is_marked)
    __builtin_trap();
  if (table[1] != 0xff) printf("types %x\n", table[1]);
  if (start > etext) fclose(fopen("landed-in-copy", "w"));
  return code;
}
C
cat >main.cc <<'C'
#include <stdio.h>
volatile int sink;
struct Guard { int number; ~Guard() { sink = sink * 3 + number; } };
__attribute__((noipa)) void may_throw(int i, int when) { if (i == when) throw i; }
// A hot call with a cold pad, a cold call with a hot pad, and a cold call with a cold pad.
__attribute__((noipa)) int work(int i, int rare) {
  Guard outer = {1};
  try { Guard inner = {2}; may_throw(i, rare); } catch (int) {
    try { may_throw(i, rare); } catch (int) { return 100; }
  }
  try { if (i == rare + 1) may_throw(1, 1); may_throw(i % 50, 7); } catch (int) { return 10; }
  return 1;
}
int main(int argc, char **) {
  int sum = 0;
  for (int i = 0; i < 200; i++) sum += work(i, argc > 1 ? -5 : 77);
  printf("%d %d\n", sum, sink);
}
C

# try NAME FLAG...
try() {
  mkdir "$1"
  tool gcc -O2 -c routine.c -o "$1.o"
  tool g++ -O2 -o "$1/program" main.cc "$1.o" -Wl,--wrap=__gxx_personality_v0 "${@:2}"
  run "$1/program" >expected
  expect_text expected '344 '
  optimize "$1" "$1.optimized" '' train
  rewrite "$1" "$1.shuffled" shuffle 3
  for variant in counting optimized shuffled; do
    expect_report "$1.$variant" 'all(.images[].skips[]?; .reason != "not-verified")'
    rm -f landed-in-copy
    BFARM_PROFILE_DIR=$PWD same_behaviour "$1/program" "$1.$variant/program"
    [ -e landed-in-copy ] || fail "no exception landed in a copy of $1.$variant"
  done
}

try relative -fcf-protection=full
try absolute -fcf-protection=full -fno-pie -no-pie
try wide -fcf-protection=full -mmanual-endbr -mcmodel=large -fPIC
ARCH=aarch64
need aarch64-linux-gnu-g++ qemu-aarch64
try aarch64 -mbranch-protection=standard
