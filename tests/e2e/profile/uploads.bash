# shellcheck shell=bash
# For tests of dated uploads. Day 0 is 1 January 2020.
export PYTHONDONTWRITEBYTECODE=1 PERF_BUILDID_DIR=$SCRATCH/no-cache

subject() { compile "$@" -fno-reorder-blocks-and-partition <"$HERE/subject.c"; }
day() { echo $((1577836800 + $1 * 86400)); }

# samples OUT DATE FUNCTION=SAMPLES...: a perf.data of $PROGRAM.
samples() { python3 "$HERE/dated_samples.py" "${PROGRAM:-root/program}" "$@"; }

# upload OUT DAY FILE...
upload() {
  mkdir -p "$(dirname "$1")"
  "$BFARM" profile merge -j1 --time "$(day "$2")" -o "$1" "${@:3}"
}

# night STATUS PROFILES [MEMBERS]: PROFILES is in jq's syntax.
night() {
  manifest root out optimize 0 "profiles: $2, ${3:-}"
  expect_status "$1" "$BFARM" submit out.json -j "${JOBS:-1}"
}

# expect_heat SAMPLES: what the last night's first image had, once weighed and faded.
expect_heat() { expect_report out ".images[0].profile.weight / 131072 / ($1) | . > 0.999 and . < 1.001"; }

expect_no_warning() { expect_report out '.warnings // [] | length == 0'; }
expect_warning() {
  expect_text stderr "$1"
  report out '.warnings[]' >warnings
  expect_text warnings "$1"
}
