# shellcheck shell=bash
# What the tests of the counting runtime share. They source it after lib.sh.

# Each call of work() takes its loop's edge 10,000 times, far more than all other edges are taken.
# shellcheck disable=SC2034 # For the tests.
WORK='__attribute__((noipa)) void work(void) { for (volatile int i = 0; i < 10000; i++); }'

# edges FOLDER IMAGE: all that was counted for the image of that name.
edges() {
  "$BFARM" profile show --json "$1"/*.counts |
    jq --arg name "/$2" '[.images[] | select(.path | endswith($name)) | .edges] | add // 0'
}

# expect_work FOLDER IMAGE CALLS
expect_work() { expect_equal $((($(edges "$1" "$2") + 5000) / 10000)) "$3" "the calls counted in $2"; }

# count_into FOLDER COMMAND...
count_into() { BFARM_PROFILE_DIR=$PWD/$1 "${@:2}"; }
