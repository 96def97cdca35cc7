#!/bin/bash
# schemas/ describes the records and the kinds of task and frame that the code has.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

"$BUILD/tests/describe-wire" >records.md
diff "$REPOSITORY/schemas/wire-records.md" records.md || fail "run: make schemas/wire-records.md"

sed -nE 's/^ +(TASK|FRAME)_([A-Z]+) = ([0-9]+),.*/| \3 | \L\2 |/p' "$REPOSITORY"/common/wire/{tasks,frame}.h >rows
expect_text rows '| 1 | hello |'
while read -r row; do
  expect_text "$REPOSITORY/schemas/wire.md" "$row"
done <rows
