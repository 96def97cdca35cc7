#!/bin/bash
# With DWARF, calls are inlined, and gdb stops in them and steps through them as in the input.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/debug/debug.bash
. "$HERE/debug.bash"
need gdb clang dwz llvm-dwarfdump llvm-symbolizer eu-addr2line
need_machine ptrace

cp "$HERE"/calle[er]s.c .
# Neither of these may be inlined: one has no DWARF, and gdb would find another `twin` in the other.
echo 'static volatile int twin = 1; int undescribed(int x) { return x + twin; }' | gcc -O2 -xc -c - -o bare.o
echo 'static volatile int twin = 2; int namesake(int x) { return x + twin; }' >namesake.c
sources=(callers.c callees.c namesake.c bare.o)
mkdir in
gcc -O2 -gdwarf-5 "${sources[@]}" -o in/gcc
clang -O2 -gdwarf-5 "${sources[@]}" -o in/clang
gcc -O2 -gdwarf-4 "${sources[@]}" -o in/dwz
dwz in/dwz
gcc -O2 -g -gsplit-dwarf "${sources[@]}" -o split
mv split in
rewrite in counting instrument
for name in gcc clang dwz split; do
  BFARM_PROFILE_DIR=$PWD/counts counting/$name
done
rewrite in out optimize 0 'profiles: ["counts"], options: {eager: true}'

# inlined_in PROGRAM: the innermost function that addr2line finds in each piece of inlined code.
inlined_in() {
  "$COMPARE" inlined "$1" | addr2line -f -i -p -e "$1" | sed -nE 's/^(\w+) at .*/\1/p' | sort -u | xargs
}
line_of() { grep -n "// $1" calle[er]s.c | cut -d: -f1,2; }
# Callees come first, while gdb has only its index to find their instances by.
{
  printf '%s\n' nothing leaf early rare last chained wrapper usual unusual alias undescribed work
  line_of '[A-Z]*$'
} >breakpoints

expect_equal "$("$COMPARE" inlined out/split)" '' "what is inlined with split DWARF"
expect_equal "$(inlined_in out/gcc)" 'chained early last leaf near nothing rare usual wrapper' "what is inlined"
for name in gcc clang dwz; do
  [[ $(inlined_in out/$name) == *'last leaf near nothing'* ]] || fail "$name inlines $(inlined_in out/$name)"
  "$HERE/gdb-stops.py" breakpoints . in/$name out/$name rare >differences
  read -r stops agreeing lost differing < <(tail -n 1 differences)
  ((stops > 100 && agreeing > 5 * lost && differing == 0)) || fail "$name: $(cat differences)"
  # GNU addr2line 2.40 overlooks some of clang's inlined calls in the input.
  [ $name = clang ] || expect_same_lines out/$name in/$name out/$name
  # libdw 0.188 needs .debug_aranges, which clang does not write.
  [ $name = clang ] || expect_same_frames out/$name
  expect_no_new_errors in/$name out/$name
done

# walk PROGRAM LOCATION COMMAND...: the place after each command, from the stop in round 6 on.
walk() {
  local command arguments=(-ex "break $2" -ex 'ignore 1 6' -ex 'run rare' -ex delete)
  for command in "${@:3}"; do
    arguments+=(-ex "$command" -ex 'bt 1')
  done
  session "$1" "${arguments[@]}" | sed -nE 's/^#0  (\w+) .*:([0-9]+)$/\1:\2/p' | xargs
}
# expect_same_walk NAME LOCATION COMMAND...
expect_same_walk() {
  local expected
  expected=$(walk "in/$1" "${@:2}")
  expect_equal "$(wc -w <<<"$expected")" $(($# - 2)) "the number of places"
  expect_equal "$(walk "out/$1" "${@:2}")" "$expected" "the way through $1"
}
expect_same_walk gcc work next next next next next next next next
expect_same_walk gcc work step next next next step step step step next
expect_same_walk clang work next step next next
expect_equal "$(walk out/gcc leaf finish)" "work:$(($(line_of FIRST | cut -d: -f2) + 1))" "the place after finish"
for callee in helper last; do
  expect_equal "$(session out/gcc -ex "break $callee" -ex 'ignore 1 7' -ex run -ex up -ex 'print round' | tail -n 1)" \
    "\$1 = 7" "the round of the last stop in $callee"
done
# The call goes on in the middle of the callee's cold part.
[[ $(walk out/gcc rare step step step step) == *"rare:$(line_of RARE | cut -d: -f2)"* ]] || fail "step misses the rest of a callee"
