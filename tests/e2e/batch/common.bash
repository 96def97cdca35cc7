# shellcheck shell=bash
# For the tests of batches, one-step runs and packages.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib.sh"

# sample OUTPUT [SALT [FLAG...]]: builds sample.c. Another salt gives another program.
sample() { compile "$1" "-DSALT=${2:-0}" "${@:3}" <"$TESTS/e2e/batch/sample.c"; }

# submit STATUS OUTPUT MEMBERS [ARGUMENT...]: shuffles all of ./root, unless MEMBERS say otherwise.
submit() {
  manifest root "$2" shuffle 0 "$3"
  expect_status "$1" "$BFARM" submit "$2.json" "${@:4}"
}

# expect_image OUTPUT PATH CONDITION
expect_image() { expect_report "$1" "[.images[] | select(.path == \"$2\")] | length == 1 and (.[0] | $3)"; }

# The names under a folder, on one line.
listing() { (cd "$1" && find . -mindepth 1 -printf '%P\n' | sort | paste -sd ' '); }

# What must not depend on luck.
steady_report() { report "$1" 'del(.timings, .retries, .images[].cached)'; }

# expect_valid SCHEMA FILE...
expect_valid() { /usr/bin/python3 "$TESTS/e2e/batch/validate.py" "$REPOSITORY/schemas/$1.schema.json" "${@:2}"; }

# From here on bfarm runs as an ordinary user, who may write in the scratch folder.
drop_privileges() {
  [ "$(id -u)" = 0 ] || return 0
  chmod 777 "$SCRATCH"
  cp "$BFARM" bfarm-copy
  printf '#!/bin/sh\nexec setpriv --reuid=65534 --regid=65534 --clear-groups "%s" "$@"\n' "$SCRATCH/bfarm-copy" >bfarm-as-user
  chmod 755 bfarm-as-user bfarm-copy
  BFARM=$SCRATCH/bfarm-as-user
}

is_gone() { ! kill -0 "$1" 2>/dev/null; }
