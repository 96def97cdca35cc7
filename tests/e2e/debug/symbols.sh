#!/bin/bash
# Without DWARF, symbols name the copies: for gdb, for dladdr and for perf.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/debug/debug.bash
. "$HERE/debug.bash"
need gdb
need_machine ptrace

cat >program.c <<'END'
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
__attribute__((noipa)) unsigned long spin(unsigned long rounds) {
  unsigned long value = 1;
  while (rounds--)
    value = value % 3 ? value * 31 + rounds : value / 3 + 7;
  return value;
}
__attribute__((noipa)) void old_caller(void) { printf("%lu\n", spin(2)); }
int main(int count, char **arguments) {
  old_caller();
  printf("%lu\n", spin(count > 1 ? atol(arguments[1]) : 3));
  Dl_info info;
  puts(dladdr(dlsym(RTLD_DEFAULT, "spin"), &info) && info.dli_sname ? info.dli_sname : "nameless");
}
END
# perf gives these the file offsets that follow the input's last loaded byte.
seq -f 'char zeros_%g[64];' 100 >>program.c
compile in/named <program.c
compile in/exporting -s -rdynamic <program.c
compile in/stripped -s <program.c
rewrite in out shuffle 0 'overrides: [{images: ["named"], skip_functions: ["old_caller"]}]'
for name in named exporting stripped; do
  same_behaviour "in/$name" "out/$name"
done
expect_equal "$(out/exporting | tail -n 1)" spin "the name from dladdr"
readelf -SW out/stripped >sections
! grep -q symtab sections || fail "a stripped program got a symbol table"

nm out/named >symbols
expect_text symbols ' spin.original'
! grep -q old_caller.original symbols || fail "old_caller was copied"
for name in named exporting; do
  gdb -nx -batch -ex 'break spin' -ex 'ignore 1 9' -ex run -ex 'info breakpoints' "out/$name" >stops 2>&1
  expect_text stops 'already hit 2 times'
done

need_machine 'perf events'
perf record -q -N -e cpu-clock:u -o perf.data out/named 60000000 >/dev/null
perf report -i perf.data --stdio --sort symbol 2>/dev/null >profile
share=$(awk '$3 == "spin" || $3 == "spin.cold" { sum += $1 } END { print int(sum) }' profile)
((share >= 90)) || fail "perf gives spin $share%: $(grep -v '^#' profile | head)"
