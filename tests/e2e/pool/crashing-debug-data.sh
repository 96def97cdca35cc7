#!/bin/bash
# Debug data that keeps costing workers is done without, with a warning, and the next run tries it
# again.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/pool/common.bash
. "$TESTS/e2e/pool/common.bash"
need xz

use_faulty_bfarm
compile_large_dwarf large/program '' -gz
head -c 1M /dev/zero >filler
tool objcopy --add-section .filler=filler large/program
compile_specimen whole -g
tool objcopy --only-keep-debug whole mini
tool objcopy -g mini
xz mini
mkdir small
tool objcopy --add-section .gnu_debugdata=mini.xz whole small/program

section_of() { tool objcopy --dump-section "$2=section" "$1/program" unused && cksum <section; }

# survive ROOT FAULT WARNING: the output is sound, and its DWARF is the input's.
survive() {
  rm -rf out out.*
  DEBUG_FAULT=$2 rewrite "$1" out shuffle
  same_behaviour "$1/program" out/program
  expect_text out.log "$3"
  expect_equal "$(section_of out .debug_line)" "$(section_of "$1" .debug_line)" "the line table after $2"
}

# recover ROOT: the lesser output was not cached, and is replaced.
recover() {
  rewrite "$1" out shuffle
  expect_report out '.images[0] | .cached == false and .warnings == null'
  cmp out/program "best-$1/program"
}

rewrite large best-large shuffle
rewrite small best-small shuffle
survive large crash 'the copies have none: a worker crashed 3 times'
recover large
survive large overflow 'the copies have none: the result is too large to send'
recover large
survive large exit 'the copies have none: workers keep being lost'
SHARD_LIMIT=200 survive small spin 'the copies have none: workers keep being lost; the last one spent too long'
expect_equal "$(section_of out .gnu_debugdata)" "$(section_of best-small .gnu_debugdata)" "MiniDebugInfo beside bad DWARF"
recover small

survive small crash-always 'its .gnu_debugdata is dropped: a worker crashed 3 times'
! grep -q gnu_debugdata out/program || fail "the input's MiniDebugInfo is kept"
recover small

# Looking into MiniDebugInfo, for the recipe's sake.
mkdir stripped
tool objcopy -S --add-section .gnu_debugdata=mini.xz whole stripped/program
rewrite stripped counting instrument
BFARM_PROFILE_DIR=$PWD/counts counting/program >/dev/null
rewrite stripped peeked optimize 0 'profiles: ["counts"]'
DEBUG_FAULT=crash-peeking rewrite stripped guessed optimize 0 'profiles: ["counts"]'
expect_report guessed '.retries >= 2'
cmp peeked/program guessed/program
