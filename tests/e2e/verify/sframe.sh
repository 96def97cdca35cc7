#!/bin/bash
# The verifier accepts a new .sframe only with the old functions as they were, and whole copies.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/verify/plant.bash
. "$HERE/plant.bash"
compile in/program -Wa,--gsframe <"$TESTS/e2e/readers/frames.c" || skip "the assembler writes no SFrame"

failed old-sframe-size 'sframe is wrong for the code'
failed sframe-address 'sframe is wrong for the code'
failed .bfarm.old.sframe 'no patch lists it'
