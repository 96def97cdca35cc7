#!/bin/bash
# With no folder to count into, a library makes no call of its own. Once the environment has changed,
# it makes none that names a file: Firefox's sandbox logs those, and may kill for them.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need strace
need_machine ptrace

compile in/plug.so -shared -fPIC <<<'#include <stdio.h>
  int plug(int n) { return n % 3 ? puts("odd") : printf("%d\n", n); }'
compile host <<'C'
#include <dlfcn.h>
#include <stdlib.h>
int main(int count, char **words) {
  if (count > 2)
    setenv("TOKEN", words[2], 1);
  return !dlopen(words[1], RTLD_NOW);
}
C
rewrite in out instrument
calls() {
  strace -o trace -e 'trace=!%memory' ./host "$@"
  grep -o '^[a-z_0-9]*' trace
}
expect_equal "$(calls out/plug.so)" "$(calls in/plug.so)" 'the calls'
expect_equal "$(calls out/plug.so secret | grep -vx rt_sigprocmask)" "$(calls in/plug.so secret)" 'the calls after setenv'
