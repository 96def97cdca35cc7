#!/bin/bash
# strace -k and perf --call-graph dwarf unwind from outside, through old code and new.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/readers/readers.bash
. "$TESTS/e2e/readers/readers.bash"

cat >program.c <<'END'
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define OWN __attribute__((noipa))
char zeros[ZEROS];
OWN long third(long n) { volatile long x = 1; for (long i = 0; i < n; i++) x += x % 7 ? i : 3; return x + !getppid(); }
OWN long second(long n) { volatile char pad[200]; pad[n & 63] = 1; return third(n) + pad[n & 63]; }
OWN long first(long n) { volatile char pad[100]; pad[n & 63] = 2; return second(n) + pad[n & 63]; }
int main(int count, char **arguments) { printf("%ld\n", first(count > 1 ? atol(arguments[1]) : 100) + zeros[count]); }
END
compile in/pie-x86_64 -DZEROS=8 <program.c
compile in/zeros-x86_64 -DZEROS='64 << 20' <program.c
compile in/joined-x86_64 -DZEROS=8 -no-pie -Wl,-z,noseparate-code <program.c
rewrite_in_all_modes in 'overrides: [{images: "*", skip_functions: ["second"]}]'
export BFARM_PROFILE_DIR=$PWD/counts PERF_BUILDID_DIR=$PWD/no-cache

by_strace() { strace -k -e trace=getppid "$1" 2>&1; }
by_perf() {
  perf record -q --no-bpf-event -N -e cpu-clock:u -F 2000 --call-graph dwarf,2048 -o perf.data "$1" 3000000 >/dev/null &&
    perf script --no-inline -i perf.data -F ip,sym
}
is_whole() {
  "by_$1" "$2" >chains || return
  [[ $(tr '\n' ' ' <chains) =~ third.*second.*first.*main.*__libc_start ]]
}

check_unwinder() {
  local mode program
  is_whole "$1" in/pie-x86_64 || {
    leave_out "$1 does not get through the original"
    return
  }
  for mode in "${MODES[@]}"; do
    for program in "$mode"/*; do
      [[ $1 = strace || $mode = optimize || $program = */pie-* ]] || continue
      is_whole "$1" "$program" || fail "$1 does not get through $program: $(head -n 20 chains)"
    done
  done
}
if machine_has ptrace strace; then check_unwinder strace; fi
if machine_has 'perf events' perf; then check_unwinder perf; fi
