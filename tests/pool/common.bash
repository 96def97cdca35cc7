# shellcheck shell=bash
# For the tests that need a whole Debian system to upgrade. They need root, and Debian's mirror.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "${BASH_SOURCE[0]}")/../e2e/batch/common.bash"

STOCK=$BUILD/pool
PROGRAMS='jq sqlite3 gawk xz-utils xsltproc perl python3-minimal git curl ruby debsums'

# Makes $STOCK/system, once, and keeps the packages that it was installed from in $STOCK/packages.
bootstrap() {
  [ ! -e "$STOCK/ready" ] || return 0
  rm -rf "$STOCK"
  mkdir -p "$STOCK/packages"
  mmdebstrap --quiet --dpkgopt=force-unsafe-io --variant=apt --include="$PROGRAMS" --skip=essential/unlink \
    --customize-hook="sync-out /var/cache/apt/archives $STOCK/packages" bookworm "$STOCK/system"
  touch "$STOCK/ready"
}

# Copies that system to ./client, with this machine's way to the mirror.
make_client() {
  bootstrap
  cp -a "$STOCK/system" client
  cp /etc/hosts /etc/resolv.conf client/etc/
}

# in_client <SCRIPT: runs it there, with ./client/mnt/out showing ./out if there is one.
in_client() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child sh -ec '
    mount --rbind client client
    mount --rbind /dev client/dev
    mount -t proc proc client/proc
    [ ! -d out ] || mount --mkdir --bind out client/mnt/out
    exec env -i PATH=/usr/local/bin:/usr/bin:/usr/sbin HOME=/root DEBIAN_FRONTEND=noninteractive \
      chroot client bash -ec "$1"' sh "$(cat)" </dev/null
}
