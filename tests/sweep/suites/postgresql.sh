#!/bin/bash
# PostgreSQL's regression tests, against a temporary cluster.
# shellcheck source=tests/sweep/suites/common.bash
. /sweep/suites/common.bash

prefix=/usr/lib/postgresql/15
source=/src/postgresql
for module in src/test/regress/regress contrib/spi/{autoinc,refint}; do
  gcc -O1 -w -shared -fPIC -D_GNU_SOURCE -I/usr/include/postgresql/15/server "$source/$module.c" -o "${module##*/}.so"
done
schedule=$source/src/test/regress/parallel_schedule
if [ -n "${EMULATED:-}" ] && [ -z "$SWEEP_FULL" ]; then
  grep -m3 '^test:' "$schedule" >first-groups
  schedule=first-groups
fi
"$prefix/lib/pgxs/src/test/regress/pg_regress" --bindir="$prefix/bin" --inputdir="$source/src/test/regress" \
  --dlpath=/tmp --temp-instance=/tmp/cluster --no-locale --encoding=UTF8 --max-connections=4 --schedule="$schedule" |
  tee /dev/stderr | sed -nE 's/^(test)? +([a-z0-9_]+) +\.\.\. (ok|FAILED).*/\2\t\3/p'
[ ! -e regression.diffs ] || head -n 300 regression.diffs >&2
