#!/bin/bash
# Colour goes only to a terminal, and not under NO_COLOR. Names send it no control characters.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/inspect/common.bash
. "$HERE/common.bash"

need script
compile plain <"$HERE/subject.c"
tool objcopy --redefine-sym $'rare=\e[2Jrare' plain program
on_terminal() { env -u NO_COLOR TERM=xterm "$@" script -qec "'$BFARM' inspect program -f classify" /dev/null </dev/null; }

on_terminal >colored
expect_text colored $'\e[1m'
expect_text colored '\x1b[2Jrare'
on_terminal NO_COLOR=1 >uncolored
"$BFARM" inspect program -f classify >piped
expect_text uncolored 'Before'
! grep -q $'\e' uncolored piped || fail "there are escape codes"
