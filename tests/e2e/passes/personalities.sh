#!/bin/bash
# A function stays in one piece, with a plain exception table, unless its personality routine is
# known to read others. The routine here notes what those of D and Crystal would not survive.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

cat >routine.c <<'C'
#include <unwind.h>
#define PARAMETERS int version, _Unwind_Action actions, _Unwind_Exception_Class class, \
  struct _Unwind_Exception *exception, struct _Unwind_Context *context
_Unwind_Reason_Code __gxx_personality_v0(PARAMETERS);
static const unsigned char *first;
static int odd;
int is_odd(void) { return odd; }
_Unwind_Reason_Code ROUTINE(PARAMETERS) {
  const unsigned char *table = _Unwind_GetLanguageSpecificData(context);
  first = first ? first : table;
  odd |= table != first || table[0] != 0xff;
  return __gxx_personality_v0(version, actions, class, exception, context);
}
C
cat >main.cc <<'C'
#include <stdio.h>
extern "C" int is_odd();
volatile int sink;
__attribute__((noipa)) void may_throw(int i, int when) { if (i == when) throw i; sink = i; }
__attribute__((noipa)) int work(int i, int when) {
  try { may_throw(i, when); } catch (int) {
    try { may_throw(i, when); } catch (int) { return 1; }
  }
  return 0;
}
int main(int argc, char **) {
  int caught = 0;
  for (int i = 0; i < 20000; i++) caught += work(i, argc > 1 ? -1 : 77);
  printf("%d %s\n", caught, is_odd() ? "odd" : "plain");
}
C

# build NAME ROUTINE FLAG...
build() {
  mkdir -p "$1"
  tool g++ -O2 -fno-reorder-blocks-and-partition -S -o - main.cc | sed "s/__gxx_personality_v0/$2/g" >"$1.s"
  tool gcc -O2 -DROUTINE="$2" -o "$1/program" "$1.s" "${@:3}" -lstdc++
  expect_equal "$(run "$1/program")" '1 plain' "the output of $1"
  optimize "$1" "$1.optimized" '' train
}

stays_plain() {
  build "$1" own_personality "${@:2}"
  rewrite "$1" "$1.shuffled" shuffle
  for variant in counting optimized shuffled; do
    expect_report "$1.$variant" '[.images[].skips[]? | select(.reason == "exception-table")] == []'
    same_behaviour "$1/program" "$1.$variant/program"
  done
}

is_split() {
  build "$@"
  expect_equal "$(run "$1.optimized/program")" '1 odd' "the output of $1.optimized"
}

compile library/libroutine.so -shared -fPIC -DROUTINE=own_personality -lstdc++ <routine.c
echo 'const char message[] = "RUST_BACKTRACE";' >rust.c
echo 'const char other_message[] = "dwarfeh(%u) fatal error";' >d.c
echo 'const char source[] = "compiler-rt/lib/builtins/gcc_personality_v0.c";' >compiler-rt.c

stays_plain named routine.c rust.c
stays_plain stripped routine.c -s -no-pie
stays_plain mixed routine.c rust.c d.c -s
stays_plain imported rust.c -s -Llibrary -lroutine "-Wl,-rpath,$PWD/library"
stays_plain builtins routine.c rust.c compiler-rt.c -s
build namesake __gcc_personality_v0 routine.c compiler-rt.c
same_behaviour namesake/program namesake.optimized/program
is_split known __gxx_personality_noting routine.c -no-pie
is_split known-by-text own_personality routine.c rust.c -s
