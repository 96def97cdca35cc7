#!/bin/bash
# The manual page, as man shows it, has each command of the table with each of its options.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/install/common.bash
. "$HERE/common.bash"

need man
"$REPOSITORY/deploy/manual/write" "$BFARM" >bfarm.1
MANWIDTH=200 man --warnings -l bfarm.1 >shown 2>warnings
expect_equal "$(cat warnings)" '' "what man remarks"
expect_text shown "$("$BFARM" --version)"

all_commands >commands
expect_text commands 'profile show'
sed -nE 's/^   bfarm ([a-z -]+) \[.*/\1/p' shown | sort | diff - <(sort commands)
while read -ra words; do
  sed -n "/^   bfarm ${words[*]} \[/,/^   bfarm\|^[A-Z]/p" shown >section
  for option in $(options_of "${words[@]}" | sed /--help/d); do
    grep -qE -- "^ +(-., )?$option( |\$)" section || fail "the page lacks ${words[*]} $option"
  done
done <commands
