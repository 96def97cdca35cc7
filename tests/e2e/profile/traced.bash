# shellcheck shell=bash
# For tests that judge a profile by how many branches its output really takes.
[ "$(uname -m)" = x86_64 ] || skip "the tracer is for x86-64"
need_machine ptrace
export PYTHONDONTWRITEBYTECODE=1 PERF_BUILDID_DIR=$SCRATCH/no-cache
compile trace <"$HERE/trace.c"

# subject OUTPUT [FLAG...]
subject() { compile "$@" -fno-reorder-blocks-and-partition <"$HERE/subject.c"; }

# trace PROGRAM: for the calls of from_trace that follow.
trace() {
  ./trace "$1" >trace.out || fail "$1 does not get from its first signal to its second"
  echo "$1" >trace.program
}

from_trace() { python3 "$HERE/from_trace.py" "$(<trace.program)" "$@"; }

# taken PROGRAM
taken() { trace "$1" && from_trace taken; }

# count ROOT FOLDER: exact counts of ROOT/program.
count() {
  rewrite "$1" "$2.instrumented" instrument
  mkdir "$2"
  BFARM_PROFILE_DIR=$2 "$2.instrumented/program" >/dev/null
}

# optimize ROOT OUTPUT PROFILE...
optimize() {
  rewrite "$1" "$2" optimize 0 "profiles: $(jq -nc '$ARGS.positional' --args "${@:3}")"
  same_behaviour "$1/program" "$2/program" 1000
}

# expect_gain BEFORE BEST ACTUAL PERCENT: ACTUAL has that share of the best saving, which is real.
expect_gain() {
  (($2 * 10 < $1 * 8)) || fail "exact counts only lower $1 taken branches to $2"
  ((($1 - $3) * 100 >= ($1 - $2) * $4)) || fail "$3 branches are taken; $1 at first, and $2 at best"
}
