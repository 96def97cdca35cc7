# shellcheck shell=bash
# What the tests of debug information share. They source it after lib.sh.
COMPARE=$BUILD/tests/e2e/debug/compare
# The verifier of LLVM 14 loops for ever on a call site inside a block, whoever wrote the file.
DWARFDUMP=$(compgen -c llvm-dwarfdump- | grep -v -- '-1[0-4]$' | sort -V | tail -n 1) ||
  DWARFDUMP=llvm-dwarfdump-19
export DEBUGINFOD_URLS=

# lines_at TOOL DWARF <ADDRESSES: the function, file and line of each address and of each call that
# is inlined there. Where DWARF has no linkage name, the tools take a symbol's, with its suffix.
lines_at() { "$1" -f -i -p -e "$2" | sed -E 's/(\.+cold|\.+original)+ at / at /; s/.*(:\?|\?\?:0)$/unknown/'; }

# expect_same_lines OUTPUT OLD_DWARF NEW_DWARF [TOOL]: at every copied instruction, old and new.
expect_same_lines() {
  local reader=${4:-$ARCH-linux-gnu-addr2line} column
  "$COMPARE" addresses "$1" >pairs
  cut -d' ' -f2 pairs | lines_at "$reader" "$2" >lines.expected
  grep -q ':[1-9]' lines.expected || fail "$2 has no lines to compare"
  for column in 1 2; do
    cut -d' ' -f$column pairs | lines_at "$reader" "$3" >lines.found
    cmp -s lines.expected lines.found || fail "lines of $3 differ: $(diff lines.expected lines.found | head)"
  done
}

# expect_same_locations OUTPUT OLD_DWARF NEW_DWARF
expect_same_locations() {
  local agreeing differing
  read -r agreeing differing < <("$COMPARE" locations "$@")
  ((agreeing > 0 && differing == 0)) || fail "$differing locations differ in $3, and $agreeing agree"
}

dwarf_errors() { "$DWARFDUMP" --verify "$1" 2>&1 | grep -c '^error' || true; }

# expect_no_new_errors OLD_DWARF NEW_DWARF
expect_no_new_errors() {
  (($(dwarf_errors "$2") <= $(dwarf_errors "$1"))) ||
    fail "llvm-dwarfdump objects to $2: $("$DWARFDUMP" --verify "$2" 2>&1 | head -n 30)"
}

# expect_sound_dwarf OUTPUT OLD_DWARF NEW_DWARF
expect_sound_dwarf() {
  expect_same_lines "$@"
  expect_same_locations "$@"
  expect_no_new_errors "$2" "$3"
}

# debug_file_of FOLDER IMAGE: its place in the .build-id layout.
debug_file_of() {
  local id
  id=$(readelf -n "$2" 2>/dev/null | sed -n 's/.*Build ID: //p')
  echo "$1/.build-id/${id:0:2}/${id:2}.debug"
}

# session PROGRAM GDB_ARGUMENT...: the stops and frames that gdb prints, without addresses.
session() {
  gdb -nx -batch -iex 'set startup-with-shell off' -iex 'set width 0' "${@:2}" "$1" 2>&1 |
    grep -E '^(#|Breakpoint [0-9.]+,|Catchpoint [0-9]+ \(exc|\$|[a-z_]+ = )' |
    sed -E 's/^(Breakpoint [0-9]+)\.[0-9]+/\1/; s/0x[0-9a-f]+ in //; s/=[a-z_]+@entry=/=/g; s/0x[0-9a-f]+/ADDRESS/g'
}
