#!/bin/bash
# Frameless code is inlined, also behind a guess of a pointer or a slot of the GOT.
# On other input than the training's, the guesses miss and the rare paths make their calls after
# all. BTI is enforced throughout.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

cat >library.cc <<'END'
#define CALLEE static __attribute__((noipa)) long
typedef long function(long);
CALLEE twice(long x) { return 2 * x; }
CALLEE shifted(long x) { return 1000 >> (x & 3); }
CALLEE thrower(long x) { throw x; }
CALLEE rarely_throws(long x) { return x < 0 ? thrower(x) + 1 : x + 1; }
CALLEE tail_calls(long x) { return x & 1 ? twice(x) : shifted(x); }
function *volatile usual = twice;
CALLEE jumps(long x) { return usual(x); }
CALLEE compares(long) { return usual == twice; }
CALLEE accumulates(long x) { return x * x + x; }
CALLEE switches(long x) {
  switch (x & 7) {
  case 0: return x ^ 99;
  case 1: return x * 7;
  case 2: return x - 4;
  case 3: return x | 64;
  case 4: return ~x;
  case 5: return x << 4;
  case 6: return x / 3;
  default: return x < 0 ? thrower(x) + 1 : 5;
  }
}
extern "C" __attribute__((noipa)) long exported(long x) { return x + 3; }
extern "C" long work(long first) {
  volatile long sum = 0;
  usual = first ? shifted : twice;
  for (long x = first; x < first + 1000; x++)
    try {
      sum = sum + usual(x) + tail_calls(x) + jumps(x) + compares(x) + accumulates(sum & 0xff);
      sum = sum + exported(x) + (x & 1 ? switches(x) : rarely_throws(x) + switches(x));
    } catch (long thrown) {
      sum = sum - thrown;
    }
  return sum;
}
END
compile_cxx in/libwork.so -s -shared -fPIC -nostartfiles -mbranch-protection=standard \
  --param case-values-threshold=4 <library.cc
# shellcheck disable=SC2016 # The loader expands $ORIGIN.
compile in/program -s -Lin -lwork -Wl,-rpath,'$ORIGIN' <<'END'
#include <stdio.h>
long work(long);
int main(int count, char **arguments) { printf("%ld\n", work(count > 1 ? -500 : 0)); }
END
OPTIONS='options: {eager: true}' all_modes program
same_behaviour in/program optimized/program rare

# executed ROOT MASK WORD: how many blocks of the library ended in such an instruction.
executed() {
  trace "$1/program"
  local kind word count total=0
  while read -r kind _ _ word count _; do
    [ "$kind" != block ] || (((word & $2) != $3)) || total=$((total + count))
  done <trace
  echo $total
}
saved() { echo $(($(executed in "$@") - $(executed optimized "$@"))); }
# Of the seven and a half returns in a turn, `jumps` keeps its one for want of a tally.
returns=$(saved 0xffffffff 0xd65f03c0)
((returns > 5900)) || fail "only $returns returns were saved"
expect_equal "$(copies optimized/libwork.so | grep -cE 'cmp\s+x[0-9]+, x(17|30)')" 3 'the number of guesses and gates'
expect_trace optimized/program '.dispatches == 875 and .through_clones == 875' libwork.so

compile other.so -shared -fPIC <<<'long exported(long x) { return -x; }'
interposed() { qemu-aarch64 -L /usr/aarch64-linux-gnu -E "LD_PRELOAD=$PWD/other.so" "$1/program"; }
[ "$(interposed in)" != "$(run in/program)" ] || fail 'nothing was interposed'
expect_equal "$(interposed optimized)" "$(interposed in)" 'the interposed result'

# caught MANIFEST FAULT MESSAGE: the verifier notices the fault in the library.
caught() {
  jq '.images = ["libwork.so"] | .output = "out"' "$1.json" >planted.json
  rm -rf out out.state
  FAULT=$2 SITE=0 "$BUILD/tests/mislinking-bfarm" submit planted.json -j1 >log 2>&1
  expect_report out "any(.images[0].warnings[]; test(\"$3\"))"
}
caught instrumented tally-address 'no tally'
caught optimized guessed-function 'control goes|(guess|gate) does not test|no address of the input'
caught optimized missing-guess '(guess|gate) does not test'
caught optimized jump-for-call 'no call out of inlined code'
