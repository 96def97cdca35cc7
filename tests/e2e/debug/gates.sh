#!/bin/bash
# A library's calls to its own exports go through gates, which gdb steps into and stops behind.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/debug/debug.bash
. "$HERE/debug.bash"
need gdb clang llvm-dwarfdump
need_machine ptrace

cat >library.c <<'END'
volatile int sink;
__attribute__((noinline)) void note(int value) { sink = value; }
__attribute__((noinline)) int export(int value) { // FIRST
  note(value);
  return value + sink; // LINE
}
int work(int count) {
  int total = 0;
  for (int i = 0; i < count; i++)
    total += export(i); // CALL
  return total;
}
END
echo 'int work(int); int main(void) { return !work(3); }' >main.c
line_of() { grep -n "// $1" library.c | cut -d: -f1; }
printf '%s\n' 'set breakpoint pending on' 'break export' "break library.c:$(line_of LINE)" \
  'commands 1-2' bt continue end run >stops
printf '%s\n' 'set breakpoint pending on' "break library.c:$(line_of CALL)" run continue delete \
  step bt step bt finish bt next next next next bt >steps

mkdir in
gcc -O2 -g -shared -fPIC library.c -o in/libgcc2.so
gcc -O0 -g -shared -fPIC library.c -o in/libgcc0.so
clang -O2 -g -shared -fPIC -fsemantic-interposition library.c -o in/libclang.so
rewrite in counting instrument
for name in gcc2 gcc0 clang; do
  gcc main.c -Lin "-l$name" -Wl,-z,now -o $name
  BFARM_PROFILE_DIR=$PWD/counts LD_LIBRARY_PATH=counting ./$name
done
rewrite in out optimize 0 'profiles: ["counts"], options: {eager: true, inline_calls: false}'

for name in gcc2 gcc0 clang; do
  nm out/lib$name.so >symbols
  expect_text symbols export.gate
  session ./$name -ex 'set environment LD_LIBRARY_PATH in' -x stops >expected
  expect_text expected '#0  export (value=2)'
  session ./$name -ex 'set environment LD_LIBRARY_PATH out' -x stops | diff expected -
  session ./$name -ex 'set environment LD_LIBRARY_PATH out' -x steps >$name.steps
  expect_sound_dwarf out/lib$name.so in/lib$name.so out/lib$name.so
done
expect_text gcc2.steps '#0  export (value=1)'
for name in gcc2 gcc0 clang; do
  expect_equal "$(grep -cE '^#0  (work|main)' $name.steps)" 2 "the stops after finish and next in $name"
done
expect_text clang.steps "#0  export (value=1) at library.c:$(line_of FIRST)"
# Without optimization, the parameter is not yet where DWARF has it.
expect_text gcc0.steps "#0  export[gate] () at library.c:$(line_of FIRST)"
expect_text gcc0.steps '#0  export (value=1)'
