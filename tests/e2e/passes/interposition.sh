#!/bin/bash
# Calls that bypass the PLT still bind lazily, and can still be interposed.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

compile in/libwork.so -shared -fPIC -Wl,-z,lazy <<'C'
int step(int x) { return x + 1; }
int absent(void);
int twice(int x) { return x < 0 ? absent() : step(step(x)); }
C
compile other.so -shared -fPIC <<<'int step(int x) { return x * 10; }'
# shellcheck disable=SC2016 # The loader expands $ORIGIN.
compile in/program -Lin -lwork -Wl,-rpath,'$ORIGIN',--allow-shlib-undefined <<'C'
#include <stdio.h>
int twice(int);
int main(void) { printf("%d\n", twice(3)); }
C
rewrite in out shuffle
tool objdump -d -j .bfarm.text.hot -j .bfarm.text.cold out/libwork.so >listing
grep -q 'call  *\*.*(%rip)' listing || fail "no call goes through the GOT"
expect_equal "$(out/program)" 5
expect_equal "$(LD_PRELOAD=$PWD/other.so out/program)" 300 "the interposed result"

rewrite in bound shuffle 0 'options: {bind_locally: true}'
expect_report bound '[.images[].functions.skipped] == [0, 0]'
expect_equal "$(LD_PRELOAD=$PWD/other.so bound/program)" 5 "the result with bind_locally"

# An inlined function of the library is still interposed, since a test of its slot comes first.
tool strip in/libwork.so
optimize in inlined 'eager: true'
expect_report inlined '.images[0] | .path == "libwork.so" and .figures.inlined_calls == 1'
expect_equal "$(LD_BIND_NOW='' inlined/program)" 5
expect_equal "$(LD_PRELOAD=$PWD/other.so inlined/program)" 300 "the interposed result after inlining"
