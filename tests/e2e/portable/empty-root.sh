#!/bin/bash
# The portable folder does the main job in a root that holds nothing but it and its inputs: no
# loader, shell, /proc, /dev or /tmp. PORTABLE names a finished folder to try.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/portable/common.bash
. "$HERE/common.bash"
need sqlite3 dpkg-query rpmbuild rpm2archive xz
[[ $(ldd "$BFARM") != *libasan* ]] || skip "AddressSanitizer cannot run without /proc"
enter=(chroot home)
probe_machine root || { need_machine 'user namespaces' && enter=(unshare -r --root=home); }

ARCH=$(uname -m)
name="an odd: \$name"
folder=$PWD/home/$name
mkdir home
if [ -n "${PORTABLE:-}" ]; then
  cp -r "$PORTABLE" "$folder"
else
  "$REPOSITORY/deploy/portable/bundle" "$BFARM" / "$folder" gcc
fi
portable() { "${enter[@]}" "$name/bfarm" "$@"; }
main_job /

# What needs more of the libraries: packages, MiniDebugInfo, and a manifest in UTF-16.
compile whole -g <"$TESTS/e2e/inspect/subject.c"
objcopy --only-keep-debug whole mini
xz mini
mkdir -p tree/{DEBIAN,usr/bin} home/pool
objcopy -S --add-section .gnu_debugdata=mini.xz whole tree/usr/bin/program
printf '%s\n' 'Package: sample' 'Version: 1.0-1' "Architecture: $(dpkg --print-architecture)" \
  'Maintainer: Nobody <nobody@example.org>' 'Description: a sample' >tree/DEBIAN/control
dpkg-deb --root-owner-group -Zxz -b tree home/pool >/dev/null
printf '%s\n' 'Name: sample' 'Version: 1.0' 'Release: 1' 'Summary: a sample' 'License: none' %description \
  %install "cp -a '$PWD/tree/usr' %{buildroot}" %files /usr/bin/program >sample.spec
HOME=$PWD rpmbuild -bb --quiet -D "_rpmdir $PWD/home/pool" -D "_tmppath $PWD" -D '__os_install_post %{nil}' \
  -D '_binary_payload w3.zstdio' sample.spec
manifest pool packages shuffle
iconv -t UTF-16 packages.json >home/packages.json
expect_status 0 portable submit packages.json
dpkg-deb -x home/packages/*.deb unpacked
same_behaviour tree/usr/bin/program unpacked/usr/bin/program
rpm2archive - <home/packages/"$ARCH"/sample-*.rpm | tar -xz
same_behaviour tree/usr/bin/program usr/bin/program
objcopy --dump-section .gnu_debugdata=new.xz unpacked/usr/bin/program unused
! cmp -s mini.xz new.xz || fail "MiniDebugInfo does not cover the copies"

expect_text "$folder/licences/libc6" 'GNU Lesser General Public'
expect_text "$folder/licences/SOURCES" 'libc6 is built from the source package glibc'
[ -s "$folder/licences/common-licenses/LGPL-2.1" ]

# On a whole system and through a link, users' commands get the environment that they always get.
if machine_has 'mount namespaces' "users' commands"; then
  ln -s "$folder/bfarm" link
  for build in "$BFARM" ./link; do
    rm -rf trained trained.*
    BFARM=$build LD_LIBRARY_PATH=/nowhere rewrite tree trained optimize 0 \
      "train: [\"\$BFARM_ROOT/usr/bin/program && env >$PWD/environment\"]"
    grep -vE '^(_|BFARM|BFARM_PROFILE_DIR)=' environment | sort >"environment-${build##*/}"
  done
  expect_text environment-link LD_LIBRARY_PATH=/nowhere
  diff "environment-${BFARM##*/}" environment-link
fi

rm "$folder"/lib/bfarm-*
expect_status 1 portable --version
expect_text stderr 'Copy the portable folder whole'
