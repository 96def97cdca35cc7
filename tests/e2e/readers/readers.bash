# shellcheck shell=bash
# What the tests of unwind and symbol tables share. They source it after lib.sh.
# shellcheck source=tests/e2e/debug/debug.bash
. "$TESTS/e2e/debug/debug.bash"
# shellcheck disable=SC2034 # For the tests.
MODES=(shuffle instrument optimize)

# rewrite_in_all_modes ROOT [MEMBERS]: into folders named after the modes. Each file directly in
# ROOT is a program, whose name ends in its architecture.
rewrite_in_all_modes() {
  local program
  rewrite "$1" shuffle shuffle 1 "${2:-}"
  rewrite "$1" instrument instrument 0 "${2:-}"
  mkdir counts
  for program in "$1"/*-{x86_64,aarch64}; do
    [ ! -e "$program" ] || ARCH=${program##*-} BFARM_PROFILE_DIR=$PWD/counts same_behaviour "$program" "instrument/${program##*/}"
  done
  rewrite "$1" optimize optimize 0 "profiles: [\"counts\"], ${2:-}"
}

# expect_same_rules KIND OUTPUT OLD NEW: see tables.py, whose numbers it reads.
expect_same_rules() {
  "$COMPARE" addresses "$2" >pairs
  "$TESTS/e2e/readers/tables.py" "$1" pairs "$3" "$4" >numbers || fail "$4 has wrong rules"
  # shellcheck disable=SC2034 # For the caller.
  read -r copied checked pushed <numbers
  ((copied > 20)) || fail "only $copied places of $2 were compared"
}
