#!/bin/bash
# gdb stops at the same places, as often, and shows the same frames and values as on the original.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/debug/debug.bash
. "$HERE/debug.bash"
need gdb clang++
need_machine ptrace

{
  grep -n '// LINE' "$HERE/program.cc" | sed 's/^\([0-9]*\):.*/break program.cc:\1/'
  printf '%s\n' 'break leaf' 'break descend' 'commands 1-6' bt continue end run
} >commands

mkdir in
# With cold parts of gcc's own, gdb finds fewer @entry values in the original than in the output.
g++ -O2 -g -fno-reorder-blocks-and-partition "$HERE/program.cc" -o in/gcc
clang++ -O2 -g "$HERE/program.cc" -o in/clang
rewrite in shuffled shuffle "${SEED:-1}"
rewrite in counting instrument
for name in gcc clang; do
  BFARM_PROFILE_DIR=$PWD/counts "counting/$name" >/dev/null
done
rewrite in optimized optimize 0 'profiles: ["counts"]'

for name in gcc clang; do
  session "in/$name" -x commands >expected
  expect_text expected '3, total='
  for output in shuffled optimized; do
    session "$output/$name" -x commands >found
    cmp -s expected found || fail "gdb differs on $output/$name: $(diff expected found | head -n 20)"
  done
done

# Shuffling parts every line from its neighbours, on which gdb's reading of it depends.
for name in gcc clang; do
  ask_gdb "in/$name" "shuffled/$name" . 10000 100
  ((other_lines + other_locations == 0)) || fail "$(cat differences)"
done
