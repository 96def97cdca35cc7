#!/bin/bash
# The verifier catches faults in tallies, guesses and inlined code.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/verify/plant.bash
. "$HERE/plant.bash"

compile_cxx in/program -s -fPIE -pie -fnon-call-exceptions <"$HERE/../passes/inlining.cc"
run in/program >expected
rewrite in counting instrument
mkdir counts
BFARM_PROFILE_DIR=$PWD/counts run counting/program >/dev/null
manifest in optimize optimize 0 'output: "out", profiles: ["counts"], options: {eager: true}'

dropped instrument tally-address 'no tally'
dropped optimize guessed-function 'control goes|no address of the input'
dropped optimize missing-guess 'guess does not test'
dropped optimize lost-register 'guess does not test'
dropped optimize wrong-reload 'loses the value of a register'
dropped optimize guessed-case 'control goes|guess does not test'
dropped optimize jump-for-call 'no call out of inlined code'
dropped optimize passed-on-callee 'control goes'
dropped optimize inlined-return 'instruction is not that'
dropped optimize inlined-way-out 'control goes'
