# shellcheck shell=bash
# What the tests of debug information share. They source it after lib.sh.
COMPARE=$BUILD/tests/e2e/debug/compare
export DEBUGINFOD_URLS=

# lines_at TOOL DWARF <ADDRESSES: the function, file and line of each address and of each call that
# is inlined there. Where DWARF has no linkage name, addr2line gives either its plain name or a
# symbol's, so suffixes, parameters and the prefix of glibc's aliases are left out.
lines_at() {
  "$1" -f -i -p -e "$2" | sed -E 's/^__GI_//; s/(\.+cold|\.+original|\.lto_priv\.[0-9]+)+ at / at /; s/.*(:\?|\?\?:0)$/unknown/' | c++filt -p
}

# expect_same_lines OUTPUT OLD_DWARF NEW_DWARF [TOOL]: at every copied instruction, old and new.
expect_same_lines() {
  local reader=${4:-$ARCH-linux-gnu-addr2line} column
  "$COMPARE" addresses "$1" | awk -v step="${EVERY:-1}" 'NR % step == 0' >pairs
  cut -d' ' -f2 pairs | lines_at "$reader" "$2" >lines.expected
  grep -q ':[1-9]' lines.expected || fail "$2 has no lines to compare"
  for column in 1 2; do
    cut -d' ' -f$column pairs | lines_at "$reader" "$3" >lines.found
    cmp -s lines.expected lines.found || fail "lines of $3 differ: $(diff lines.expected lines.found | head)"
  done
}

# expect_same_locations OUTPUT OLD_DWARF NEW_DWARF
expect_same_locations() {
  read -r agreeing differing < <("$COMPARE" locations "$@")
  ((agreeing > 0 && differing == 0)) || fail "$differing locations differ in $3, and $agreeing agree"
}

# verify_dwarf DWARF REPORT: prints each error that llvm-dwarfdump finds, with the entry that has it.
# It takes gcc's operations for errors, once for each range of a location list. Those count once.
verify_dwarf() {
  tool objcopy --decompress-debug-sections "$1" verified 2>/dev/null
  if ! grep -qa 'clang version' verified; then
    tool objcopy --dump-section .debug_abbrev=abbreviations verified 2>/dev/null
    "$TESTS/e2e/debug/hide-call-sites.py" abbreviations
    tool objcopy --update-section .debug_abbrev=abbreviations verified 2>/dev/null
  fi
  "${DWARFDUMP:-llvm-dwarfdump}" --verify verified >"$2" 2>&1 || true
  grep -qE '^(No errors|Errors detected)' "$2" || fail "llvm-dwarfdump did not finish: $(tail "$2")"
  awk '/^error: Aggregated/ { exit }
    /^error/ {
      message = $0; getline; if (!NF) getline
      if (message !~ /invalid DWARF expression/ || !seen[$1]++) print message, $1
    }' "$2" | sort
}

# expect_no_new_errors OLD_DWARF NEW_DWARF: entries keep their offsets, so the lists can be compared.
# An annex repeats entries at new offsets, and may repeat the kinds of error that the input has.
expect_no_new_errors() {
  verify_dwarf "$1" verified.before >errors.before
  local end
  end=$(printf '0x%08x' "$(tool size -A verified | awk '$1 == ".debug_info" { print $2 }')")
  verify_dwarf "$2" verified.after >errors.after
  comm -13 errors.before errors.after | awk -v end="$end" '
    { offset = $NF; message = $0; sub(/ [^ ]*$/, "", message) }
    FILENAME == "errors.before" { known[message]; next }
    offset < end "" || !(message in known)' errors.before - >errors.new
  [ ! -s errors.new ] || fail "$2 has new errors: $(head errors.new)"
}

# ask_gdb INPUT OUTPUT DEBUG_FOLDERS MOST_ADDRESSES MOST_LINES: see gdb-tables.py, whose numbers it
# reads. The differences are left in the file of that name.
ask_gdb() {
  "$COMPARE" addresses "$2" >pairs
  "$TESTS/e2e/debug/gdb-tables.py" pairs "$@" >differences 2>gdb.log || fail "$(tail gdb.log)"
  # shellcheck disable=SC2034 # For the caller.
  read -r addresses other_lines locations other_locations < <(tail -n 1 differences)
  ((addresses > 0 && locations > 0)) || fail "gdb was asked nothing about $2"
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
    grep -E '^(#|(Temporary b|B)reakpoint [0-9.]+,|Catchpoint [0-9]+ \(exc|\$|[a-z_]+ = )' |
    sed -E 's/(reakpoint [0-9]+)\.[0-9]+/\1/; s/0x[0-9a-f]+ in //; s/=[a-z_]+@entry=/=/g; s/0x[0-9a-f]+/ADDRESS/g'
}

# expect_same_frames OUTPUT: libdw, which perf and systemd-coredump use, finds as many functions in
# inlined code as LLVM does, at the same lines.
expect_same_frames() {
  "$COMPARE" inlined "$1" >inlined.addresses
  llvm-symbolizer --functions=none --obj="$1" <inlined.addresses | sed -nE 's/.*\/([^:]*:[0-9]+).*/\1/p' >frames.expected
  eu-addr2line -i -e "$1" <inlined.addresses | sed -nE 's/.*\/([^:]*:[0-9]+).*/\1/p' >frames.found
  [ -s frames.expected ] || fail "$1 has no inlined code"
  cmp -s frames.expected frames.found || fail "libdw differs on $1: $(diff frames.expected frames.found | head)"
}
