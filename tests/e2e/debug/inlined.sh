#!/bin/bash
# Calls that bfarm inlines: not where there are only symbols, and else with honest answers.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/debug/debug.bash
. "$HERE/debug.bash"
# shellcheck source=tests/e2e/inspect/common.bash
. "$TESTS/e2e/inspect/common.bash"
need gdb llvm-dwarfdump
need_machine ptrace
[ -e "/usr/include/$ARCH-linux-gnu/sys/sdt.h" ] || [ -e /usr/include/sys/sdt.h ] || skip "sys/sdt.h is not installed"

cat >program.c <<'END'
#include <stdio.h>
#include <sys/sdt.h>
__attribute__((noipa)) int leaf(int *place) { return *place + 1; }
__attribute__((noipa)) int traced(int value) { DTRACE_PROBE1(test, traced, value); return value; }
__attribute__((noipa)) int framed(int value) { return value % 8 ? value : printf("%d\n", value) + 1; }
int (*volatile pointer)(int) = framed;
__attribute__((noipa)) int relay(int value) { return pointer(value * 3) + 1; } // RELAY
int main(int count, char **arguments) {
  int *volatile place = count > 1 ? NULL : &count, total = 0;
  for (int i = 0; i < 40; i++)
    total += leaf(place) + traced(i) + relay(i); // CALL
  return !total;
}
END
mkdir in
gcc -O2 -g program.c -o in/described
objcopy --strip-debug in/described in/named
objcopy --strip-all in/described in/stripped
rewrite in counting instrument
BFARM_PROFILE_DIR=$PWD/counts counting/stripped >/dev/null
rewrite in out optimize 0 'profiles: ["counts"], options: {eager: true}'
rewrite in loose optimize 0 'profiles: ["counts"], options: {eager: true, keep_breakpoints: false}'

# expect_hits PROGRAM LOCATION
expect_hits() {
  gdb -nx -batch -ex "break $2" -ex 'ignore 1 99' -ex run -ex 'info breakpoints' "$1" >stops 2>&1
  expect_text stops 'already hit 40 times'
}
expect_hits out/described leaf
expect_hits out/named leaf
expect_hits out/stripped '-probe-stap test:traced'

# A crash in inlined code leads to both the callee and the call.
# shellcheck disable=SC2016 # The register is gdb's.
gdb -nx -batch -ex 'run crash' -ex 'printf "fault %#lx\n", $pc' -ex 'info proc mappings' out/stripped >crash 2>&1
place=(--address "$(awk '$1 == "fault" { print $2 }' crash)" --base "$(awk '/stripped$/ { print $1; exit }' crash)")
call=0x$(objdump -d in/named | sed -nE 's/^ +(\w+):.*call.*<leaf>/\1/p')
ask crash out/stripped "${place[@]}"
expect_answer crash ".addresses[0] | .original == \"$(address_of in/named leaf)\" and .inlined_at == \"$call\""
expect_status 0 "$BFARM" inspect out/stripped "${place[@]}"
expect_text stdout "inlined for the call at $call"
ask holder out/stripped --function "$(jq -r '.addresses[0].address' crash.answer)"
expect_answer holder ".function | .address == \"$(address_of in/named main)\" and any(.hot[]; .inlined_at == \"$call\")"
expect_status 0 "$BFARM" inspect loose/named --function main
expect_text stdout "leaf inlined for the call at ${call#0x}"
/usr/bin/python3 "$TESTS/e2e/batch/validate.py" "$REPOSITORY/schemas/inspect.schema.json" ./*.answer

# With DWARF but without keep_breakpoints, inlined code has its call's line, and so has a call that was put off.
line_of() { grep -n "// $1" program.c | cut -d: -f1; }
session loose/described -ex 'run crash' -ex bt >found
grep -q "^#0  main .* at program.c:$(line_of CALL)$" found || fail "$(cat found)"
ask promoted loose/described --function relay
expect_answer promoted '[.function | .hot[], .cold[] | .kind] | index("guess") and index("pass-on")'
session loose/described -ex 'break main' -ex run -ex 'break printf' -ex continue -ex bt >found
expect_text found '#1  framed ('
grep -q "^#2  relay .* at program.c:$(line_of RELAY)$" found || fail "$(cat found)"
expect_sound_dwarf loose/described in/described loose/described
