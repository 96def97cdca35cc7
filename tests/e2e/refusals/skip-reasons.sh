#!/bin/bash
# docs/safety.md lists every reason to skip a function, in the words of the code.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

compile list -I"$REPOSITORY" <<'END'
#include <stdio.h>
#include "common/model/skip.h"
#define X(constant, name, explanation) printf("| `%s` | %s |\n", name, explanation);
int main(void) { SKIP_REASONS(X) }
END
./list >expected
# shellcheck disable=SC2016 # Markdown's backquotes.
sed -n '/^## Skipped functions/,/^## Refused/{/^| `/p}' "$REPOSITORY/docs/safety.md" | diff - expected >&2 ||
  fail "the table in docs/safety.md needs the changes above"
