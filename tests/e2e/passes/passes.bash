# shellcheck shell=bash
# What the tests of the passes share. Their programs include probe.h.
# shellcheck disable=SC2034 # For the tests.
CPPFLAGS=(-I"$HERE" -w)

# optimize ROOT OUTPUT [OPTIONS [ARGUMENT...]]: trains ROOT/program once, with the arguments.
optimize() {
  if [ ! -d "$1.counts" ]; then
    rewrite "$1" "$1.counting" instrument
    mkdir "$1.counts"
    BFARM_PROFILE_DIR=$PWD/$1.counts run "$1.counting/program" "${@:4}" >/dev/null
  fi
  rewrite "$1" "$2" optimize 0 "profiles: [\"$1.counts\"], options: {${3:-}}"
  expect_report "$2" '[.images[].skips[]? | select(.reason == "not-verified")] == []'
}

# address_of FILE SYMBOL: in the form that reports use.
address_of() { printf '%#x\n' "0x$(tool nm "$1" | awk -v name="$2" '$3 == name { print $1 }')"; }

# skip_reason ROOT OUTPUT SYMBOL
skip_reason() {
  report "$2" ".images[].skips[]? | select(.address == \"$(address_of "$1/program" "$3")\") | .reason"
}
