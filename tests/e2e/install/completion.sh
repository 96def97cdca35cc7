#!/bin/bash
# Bash completes each command of the table, each of its options, and their values.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/install/common.bash
. "$HERE/common.bash"

# shellcheck source=deploy/completion.bash
. "$REPOSITORY/deploy/completion.bash"

# offers WORD...: what is offered for the last word. Interactive shells do not run in strict mode.
offers() (
  set +Eeu
  trap - ERR
  COMP_WORDS=("$BFARM" "$@")
  COMP_CWORD=$#
  _bfarm "$BFARM" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
  printf '%s\n' "${COMPREPLY[@]}"
)

expect_equal "$(offers '')" "$(commands_in main.c)"
expect_equal "$(offers profile '')" "$(commands_in cli/profile.c)"
while read -ra words; do
  expect_equal "$(offers "${words[@]}" --)" "$(options_of "${words[@]}")"
done < <(all_commands)

mkdir 'my folder'
touch 'my manifest.json'
expect_equal "$(offers sub)" submit
expect_equal "$(offers --v)" --version
expect_equal "$(offers submit -q 'my m')" 'my manifest.json'
expect_equal "$(offers init --root my)" 'my folder'
expect_equal "$(offers init --root = my)" 'my folder'
expect_equal "$(offers init -o 'my m')" 'my manifest.json'
expect_equal "$(offers profile convert --to f)" fdata
expect_equal "$(offers profile record --s)" --seconds
mkdir uploads && touch upload
expect_equal "$(offers profile fold upl)" uploads
expect_equal "$(offers submit -j '')$(offers status '')$(offers nonsense '')" ''
