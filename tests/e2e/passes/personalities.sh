#!/bin/bash
# A function is left alone unless its personality routine is known. The routine here counts the
# tables that it sees, since those of D would take two for two functions.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

cat >routine.c <<'C'
#include <unwind.h>
#define PARAMETERS int version, _Unwind_Action actions, _Unwind_Exception_Class class, \
  struct _Unwind_Exception *exception, struct _Unwind_Context *context
_Unwind_Reason_Code __gxx_personality_v0(PARAMETERS);
static const unsigned char *last;
static int tables;
int count_tables(void) { return tables; }
_Unwind_Reason_Code ROUTINE(PARAMETERS) {
  const unsigned char *table = _Unwind_GetLanguageSpecificData(context);
  if (table[0] != 0xff) __builtin_trap(); // No base for landing pads, as with compiler-rt's.
  tables += table != last;
  last = table;
  return __gxx_personality_v0(version, actions, class, exception, context);
}
C
cat >main.cc <<'C'
#include <stdio.h>
extern "C" int count_tables();
volatile int sink;
__attribute__((noipa)) void may_throw(int i, int when) { if (i == when) throw i; sink = i; }
extern "C" __attribute__((noipa)) int work(int i, int when) {
  try { may_throw(i, when); } catch (int) {
    try { may_throw(i, when); } catch (int) { return 1; }
  }
  return 0;
}
int main(int argc, char **) {
  int caught = 0;
  for (int i = 0; i < 20000; i++) caught += work(i, argc > 1 ? -1 : 77);
  printf("%d caught, %d tables\n", caught, count_tables());
}
C

# build NAME ROUTINE FLAG...: NAME.full/program keeps the symbols, and with $STRIP it alone.
build() {
  mkdir -p "$1" "$1.full"
  tool g++ -O2 -fno-reorder-blocks-and-partition -S -o - main.cc | sed "s/__gxx_personality_v0/$2/g" >"$1.s"
  tool gcc -O2 -DROUTINE="$2" -o "$1.full/program" "$1.s" "${@:3}" -lstdc++
  tool objcopy ${STRIP:+--strip-all} "$1.full/program" "$1/program"
  expect_equal "$(run "$1/program")" '1 caught, 1 tables' "the output of $1"
  optimize "$1" "$1.optimized" '' train
}

stays() {
  build "$1" own_personality "${@:2}"
  for variant in counting optimized; do
    expect_equal "$(skip_reason "$1.full" "$1.$variant" work)" unknown-personality "the reason in $1"
    same_behaviour "$1/program" "$1.$variant/program"
  done
}

is_split() {
  build "$@"
  expect_equal "$(run "$1.optimized/program")" '1 caught, 2 tables' "the output of $1.optimized"
}

compile library/libown.so -shared -fPIC -DROUTINE=own_personality -lstdc++ <routine.c
compile library/libbuiltins.so -shared -fPIC -DROUTINE=__gcc_personality_v0 -lstdc++ <routine.c
libraries=(-Llibrary "-Wl,-rpath,$PWD/library")
# shellcheck disable=SC2016 # Rust's own words.
echo 'const char message[] = "run with `RUST_BACKTRACE=1`";' >rust.c
echo 'const char other_message[] = "dwarfeh(%u) fatal error";' >d.c
echo 'const char wanted[] = "__gcc_personality_v0";' >glibc.c

stays named routine.c rust.c
is_split known __gxx_personality_noting routine.c -no-pie
STRIP=1
stays stripped routine.c -no-pie
stays imported rust.c "${libraries[@]}" -lown
stays beside-glibc routine.c glibc.c
stays beside-static-runtimes routine.c -static
stays mixed routine.c rust.c d.c
is_split known-by-text own_personality routine.c rust.c
is_split compiler-rt __gcc_personality_v0 "${libraries[@]}" -lbuiltins

# The routines of C++ and of glibc are both without a name here, and both explained.
echo 'int count_tables(void) { return 1; }' >none.c
build static __gxx_personality_v0 none.c -static
expect_report static.counting 'all(.images[].skips[]; .reason != "unknown-personality")'
same_behaviour static/program static.optimized/program
