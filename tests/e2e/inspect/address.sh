#!/bin/bash
# The address of a real crash in an output leads to that of the same crash in the original.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/inspect/common.bash
. "$HERE/common.bash"

need gdb
need_machine ptrace
prepare_subject

# crash_of PROGRAM: prints where it faults and where it was loaded.
crash_of() {
  # shellcheck disable=SC2016 # The register is gdb's.
  gdb -nx -batch -ex 'run crash' -ex 'printf "fault %#lx\n", $pc' -ex 'info proc mappings' "$1" 2>&1 |
    awk -v path="$PWD/$1" '$1 == "fault" || ($NF == path && !seen++) { printf "%s ", $1 == "fault" ? $2 : $1 } END { print "" }'
}
read -r old_fault old_base < <(crash_of in/program)
read -r new_fault new_base < <(crash_of out/program)
[ -n "$old_base" ] || fail "gdb sees no crash in the original"
[ -n "$new_base" ] || fail "gdb sees no crash in the output"
original=$(printf '%#x' $((old_fault - old_base)))
line=$(grep -n 'The crash' "$HERE/subject.c" | cut -d: -f1)

ask crash out/program --address "$new_fault" --base "$new_base"
expect_answer crash ".addresses[0] | .where == \"hot\" and .original == \"$original\" and .address != .original"
expect_answer crash ".addresses[0] | (.symbol | startswith(\"crash\")) and (.line | endswith(\":$line\"))"
expect_status 1 "$BFARM" inspect out/program --address "$new_fault"
expect_text stderr 'give --base'

tool strip -o stripped out/program
expect_status 0 "$BFARM" inspect stripped -a "$(printf '%x' $((new_fault - new_base)))"
expect_text stdout "-> $original"

classify=$(address_of in/program classify)
ask several out/program -a "classify+0x0,$classify, never"
expect_answer several "[.addresses[] | [.where, .original == \"$classify\", .patch]] ==
  [[\"hot\", true, null], [\"original\", true, \"entry\"], [\"original\", false, null]]"
ask runtime counting/program -a "$(tool readelf -h counting/program | awk '/Entry point/ { print $NF }')"
expect_answer runtime '.addresses[0] | .where == "added" and .original == null'

/usr/bin/python3 "$TESTS/e2e/batch/validate.py" "$REPOSITORY/schemas/inspect.schema.json" ./*.answer
