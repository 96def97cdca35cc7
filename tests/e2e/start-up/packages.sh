#!/bin/bash
# A package whose files get RELR asks for a glibc that reads it, and new tables count as a gain.
# shellcheck source=tests/e2e/packages/rpm.bash
. "$(dirname "$0")/../packages/rpm.bash"
# shellcheck source=tests/e2e/start-up/common.bash
. "$HERE/common.bash"
need dpkg-deb

# make_packages NAME FIELD FLAG...
make_packages() {
  library "$1/usr/lib/libwork.so" "${@:3}"
  build_rpms "$1" 1 <<<$'Requires: other >= 2\n%files\n/usr/lib/*'
  mkdir "$1/DEBIAN"
  printf '%s\n' "Package: $1" 'Version: 1' 'Architecture: amd64' 'Maintainer: none' "$2" 'Description: a test' >"$1/DEBIAN/control"
  dpkg-deb -Zgzip -z1 -b "$1" "root/$1_1_amd64.deb" >/dev/null
}
make_packages large 'Depends: other | another' -DPAIRS=5000
make_packages small 'Pre-Depends: libc6 (>= 2.14)'

rewrite root plain optimize 0 'least_gain: 0'
expect_report plain 'all(.images[]; .tables.packed_relocations // 0 | . == 0)'
expect_equal "$(dpkg-deb -f plain/large_*.deb Depends)" 'other | another'
query plain/large-*.rpm --requires >requires
! grep RELR requires || fail "a package without RELR requires it"
dpkg-deb -x plain/large_*.deb unpacked
! has_relr unpacked/usr/lib/libwork.so || fail "a package that may meet any glibc has RELR"

rewrite root raised optimize 0 'options: {assume_new_glibc: true}'
expect_report raised '[.images[] | select(.is_package) | [.path[:5], .below_least_gain]] | unique == [["large", null], ["small", true]]'
rewrite root raised optimize 0 'options: {assume_new_glibc: true}, least_gain: 0'
expect_equal "$(dpkg-deb -f raised/large_*.deb Depends)" 'other | another, libc6 (>= 2.36)'
expect_equal "$(dpkg-deb -f raised/small_*.deb Pre-Depends)" 'libc6 (>= 2.14), libc6 (>= 2.36)'
expect_sound raised/*.rpm
query raised/large-*.rpm --requires >requires
expect_text requires 'libc.so.6(GLIBC_ABI_DT_RELR)(64bit)'
expect_text requires 'other >= 2'
dpkg-deb -x raised/large_*.deb unpacked
has_relr unpacked/usr/lib/libwork.so || fail "the package's library has no RELR"
