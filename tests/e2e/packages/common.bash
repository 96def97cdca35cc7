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

# build_package TREE NAME VERSION ARCHITECTURE [FIELD...]: builds root/NAME_VERSION_ARCHITECTURE.deb.
build_package() {
  mkdir -p "$1/DEBIAN" root
  printf '%s\n' "Package: $2" "Version: $3" "Architecture: $4" 'Maintainer: none' "${@:5}" 'Description: a test' >"$1/DEBIAN/control"
  (cd "$1" && find . -path ./DEBIAN -prune -o -type f -printf '%P\0' | xargs -0r md5sum >DEBIAN/md5sums)
  dpkg-deb -Zgzip -z1 -b "$1" "root/$2_$3_$4.deb" >/dev/null
}

# scratch_apt ARGUMENT...: apt-get, with ./installed as its root and ./sources.list as its sources.
scratch_apt() {
  local root=$SCRATCH/installed
  mkdir -p "$root"/{etc/apt/{apt.conf.d,preferences.d},var/{lib/{dpkg,apt/lists/partial},cache/apt/archives/partial,log/apt}}
  touch "$root/var/lib/dpkg/status"
  cat >"$root/apt.conf" <<EOF
Dir "$root";
Dir::State::status "$root/var/lib/dpkg/status";
Dir::Etc::sourcelist "$SCRATCH/sources.list";
APT::Architecture "amd64";
APT::Architectures { "amd64"; "i386"; };
APT::Sandbox::User "$(id -un)";
APT::Update::Error-Mode "any";
DPkg::Options { "--root=$root"; "--log=/dev/null"; "--force-not-root"; "--force-unsafe-io"; "--force-architecture"; };
EOF
  APT_CONFIG=$root/apt.conf PATH=$PATH:/usr/sbin:/sbin apt-get -y "$@" >apt.log 2>&1 || fail "apt-get $*: $(tail apt.log)"
}

installed_version() { dpkg-query --root="$SCRATCH/installed" -W -f '${Version}' "$1"; }

# two_jobs OUTPUT [SALT [FLAG...]]: builds two-jobs.c.
two_jobs() { compile "$1" "-DSALT=${2:-0}" "${@:3}" <"$TESTS/e2e/packages/two-jobs.c"; }

# count_job PROGRAM FOLDER ARGUMENT...: leaves in FOLDER, alone, the counts of one run of the program.
count_job() {
  rm -rf "$2" counted
  mkdir -p "$2" counted
  cp "$1" counted/
  rewrite counted counting instrument
  BFARM_PROFILE_DIR=$PWD/$2 "counting/$(basename "$1")" "${@:3}" >/dev/null
}
