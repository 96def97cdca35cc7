# shellcheck shell=bash
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "${BASH_SOURCE[0]}")/../packages/common.bash"
need_machine 'mount namespaces'

# pace OUTPUT...: builds pace.c under each of these names.
pace() {
  local output
  compile pace <"$TESTS/e2e/measure/pace.c"
  for output; do install -D pace "$output"; done
}

# measure STATUS OUTPUT MEMBERS [ARGUMENT...]: as submit, with the shortest races.
measure() { submit "$1" "$2" "measure_seconds: 0, $3" "${@:4}"; }

# expect_verdicts OUTPUT VERDICTS
expect_verdicts() { expect_equal "$(report "$1" '[.measurements[].verdict] | join(", ")')" "$2" 'the verdict'; }
