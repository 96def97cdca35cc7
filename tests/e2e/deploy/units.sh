#!/bin/bash
# systemd accepts the installed units without a remark, and rates them as well confined.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

need systemd-analyze
# -o takes the executable as it is, since other tests are using it.
make -s -C "$REPOSITORY" install BUILD="$BUILD" -o "$BUILD/bfarm" PREFIX="$PWD/prefix"
units=prefix/lib/systemd/system
expect_status 0 systemd-analyze verify --man=no "$units"/*
! grep bfarm stdout stderr || fail "systemd has remarks"
for unit in "$units"/*.service; do
  systemd-analyze security --offline=yes --threshold=25 "$unit" | tail -n 1
done
