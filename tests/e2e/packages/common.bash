# shellcheck shell=bash
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "${BASH_SOURCE[0]}")/../batch/common.bash"
need dpkg dpkg-deb

# package NAME COMPRESSION [FIELD...]: builds root/NAME_1.0-1_all.deb from the tree ./NAME.
package() {
  mkdir -p "$1/DEBIAN" root
  printf '%s\n' "Package: $1" 'Version: 2:1.0-1' 'Architecture: all' 'Maintainer: none' 'Installed-Size: 100' \
    "${@:3}" 'Description: a test' ' Version: not a field' >"$1/DEBIAN/control"
  (cd "$1" && find . -path ./DEBIAN -prune -o -type f -printf '%P\0' | xargs -0r md5sum >DEBIAN/md5sums)
  dpkg-deb -Z"$2" -z1 -b "$1" "root/$1_1.0-1_all.deb" >/dev/null
}

# scratch_dpkg ARGUMENT...: dpkg, with ./installed as its root.
scratch_dpkg() {
  mkdir -p installed/var/lib/dpkg
  PATH=$PATH:/usr/sbin:/sbin dpkg --root="$SCRATCH/installed" --log=/dev/null --force-not-root --force-unsafe-io "$@"
}
