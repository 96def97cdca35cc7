#!/bin/bash
# tests/tools/floors accepts includes that lead down, and names each that does not.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

folders=(coordinator/high coordinator/low worker/ir common/base)
mkdir -p docs "${folders[@]}"
for folder in "${folders[@]}"; do
  echo "| \`$folder/\` | A floor |" >>docs/architecture.md
  printf '#include "%s/own.h"\n' "$folder" common/base >"$folder/own.c"
done
echo '#include "coordinator/low/own.h"' >coordinator/high/down.c
expect_status 0 "$TESTS/tools/floors" .

# rejects FILE HEADER COMPLAINT
rejects() {
  echo "#include \"$2\"" >"$1"
  expect_status 1 "$TESTS/tools/floors" .
  expect_text stderr "$3"
  rm "$1"
}
rejects coordinator/low/up.h coordinator/high/own.h 'coordinator/low/up.h includes coordinator/high/own.h'
rejects coordinator/low/across.c worker/ir/own.h 'coordinator/low/across.c includes worker/ir/own.h'
mkdir common/new
rejects common/new/own.c common/base/own.h 'common/new/ has no row'
