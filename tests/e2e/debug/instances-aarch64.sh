#!/bin/bash
# gdb stops in inlined calls on AArch64 as it does in the input, in C and in C++.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/debug/debug.bash
. "$HERE/debug.bash"
ARCH=aarch64
need aarch64-linux-gnu-g++ qemu-aarch64 gdb-multiarch llvm-dwarfdump llvm-symbolizer eu-addr2line

cp "$HERE"/{callers.c,callees.c,methods.h,methods.cc,users.cc} .
echo 'int undescribed(int x) { return x; } int namesake(int x) { return -x; }' >rest.c
mkdir in
tool gcc -O2 -g callers.c callees.c rest.c -o in/c
tool g++ -O2 -g users.cc methods.cc -o in/cxx
rewrite in counting instrument
for name in c cxx; do
  BFARM_PROFILE_DIR=$PWD/counts run counting/$name >/dev/null
done
rewrite in out optimize 0 'profiles: ["counts"], options: {eager: true}'

marked_lines() { grep -n '// [A-Z]*$' "$@" | cut -d: -f1,2; }
printf '%s\n' nothing leaf early rare last chained wrapper usual "$(marked_lines calle[er]s.c)" >c.breakpoints
printf '%s\n' price shop::Cart::Cart Cart::weight shop::Box::get 'fixed(int)' \
  "$(marked_lines methods.h methods.cc users.cc)" >cxx.breakpoints
for name in c cxx; do
  APART=1 EMULATED=$ARCH "$HERE/gdb-stops.py" $name.breakpoints . in/$name out/$name rare >differences
  read -r stops agreeing lost differing < <(tail -n 1 differences)
  ((stops > 100 && agreeing > 5 * lost && differing == 0)) || fail "$name: $(cat differences)"
  expect_same_frames out/$name
  expect_no_new_errors in/$name out/$name
done
