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

# confine RULES: from here on bfarm runs under those rules of confine.c. With d, root also keeps only
# the capabilities of a default Docker container.
confine() {
  local wrapper limits=
  [ -e confine ] || compile confine <"$TESTS/e2e/one-step/confine.c"
  if [[ $1 = *d* && $(id -u) = 0 ]]; then
    limits='setpriv --bounding-set=-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap'
    limits+=',+net_bind_service,+net_raw,+sys_chroot,+mknod,+audit_write,+setfcap'
  fi
  wrapper=$(mktemp "$SCRATCH/confined.XXXXXX")
  printf '#!/bin/sh\nexec "%s" %s %s "%s" "$@"\n' "$SCRATCH/confine" "$1" "$limits" "$BFARM" >"$wrapper"
  chmod 755 "$wrapper"
  BFARM=$wrapper
}

# small_root FOLDER [PROGRAM...]: a root with a merged /usr, a shell and these programs.
small_root() {
  local program library
  mkdir -p "$1"/usr/{bin,sbin,lib,lib64}
  ln -s usr/{bin,sbin,lib,lib64} "$1"
  cp /bin/dash "$1/usr/bin/sh"
  for program in "${@:2}"; do cp "$(PATH=$PATH:/sbin type -P "$program")" "$1/usr/bin"; done
  for library in $(ldd "$1"/usr/bin/* 2>/dev/null | grep -o '[[:space:]]/[^ ]*' | sort -u); do
    install -D "$library" "$1$library"
  done
}
