#!/bin/bash
# Has the loader bind every symbol of every program, which is stopped before any of its code runs.
# The result is a digest of the set of bindings, since merged relocations change their order.
# shellcheck source=tests/sweep/suites/common.bash
. /sweep/suites/common.bash

# ldd would do without this library, but it relocates by another path than a real start does.
gcc -shared -fPIC -nostdinc -nostdlib -Wl,-z,initfirst -o stop.so -x c - <<'C' || exit
void _exit(int);
__attribute__((constructor)) static void stop(void) { _exit(0); }
C

# Given several files, readelf names each.
programs() {
  find / -xdev -type f -perm -u+x -print0 | sort -z | xargs -0 readelf -lW stop.so 2>/dev/null |
    sed -nE '/^File: /h; /interpreter: .*ld-linux-(x86-64|aarch64)/{g; s/^File: //p}'
}

programs | while read -r program; do
  timeout 900 env LD_PRELOAD=/tmp/stop.so LD_BIND_NOW=1 LD_DEBUG=bindings "$program" </dev/null >/dev/null 2>said
  status=$?
  if ((status == 0)); then
    digest=$(cut -f2- said | LC_ALL=C sort -u | sha256sum)
    result "$program" "${digest:0:16}"
  else
    result "$program" "FAIL with status $status"
    echo "== $program" >&2
    tail -n 2 said >&2
  fi
done
