#!/bin/bash
# What bfarm believes that instructions do to registers is what they do when run.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
ARCH=aarch64

tool gcc -O1 -static -I"$REPOSITORY" "$HERE/effects.c" "$REPOSITORY"/worker/aarch64/{decode,effects}.c -o effects
tried=$(run ./effects "${WORDS:-12000}")
((tried > 2000)) || fail "only $tried instructions ran"
