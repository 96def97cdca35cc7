#!/bin/bash
# Calls and tail calls that bypass the PLT can be interposed, unless bind_locally is set.
# shellcheck source=tests/e2e/aarch64/common.bash
. "$(dirname "$0")/common.bash"

compile in/libwork.so -shared -fPIC -Wl,-z,lazy <<'END'
int step(int x) { return x + 1; }
int twice(int x) { return step(step(x)); }
END
compile other.so -shared -fPIC <<<'int step(int x) { return x * 10; }'
# shellcheck disable=SC2016 # The loader expands $ORIGIN.
compile in/program -Lin -lwork -Wl,-rpath,'$ORIGIN' <<'END'
#include <stdio.h>
int twice(int);
int main(void) { printf("%d\n", twice(3)); }
END
# A host of another architecture must not preload the library into qemu.
interposed() { qemu-aarch64 -L /usr/aarch64-linux-gnu -E "LD_PRELOAD=$PWD/other.so" "$1"; }

rewrite in out shuffle
expect_equal "$(interposed out/program)" 300 'the interposed result'
rewrite in bound shuffle 0 'options: {bind_locally: true}'
expect_whole bound
expect_equal "$(interposed bound/program)" 5 'the result with bind_locally'
