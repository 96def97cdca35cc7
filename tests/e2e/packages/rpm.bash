# shellcheck shell=bash
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "${BASH_SOURCE[0]}")/../batch/common.bash"
need rpm rpmbuild
# Debian's rpm keeps its database in the home folder.
export HOME=$SCRATCH/home
mkdir "$HOME"
echo '%_dbpath /var/lib/rpm' >"$HOME/.rpmmacros"
CPU=$(uname -m)

# build_rpms NAME RELEASE [ARGUMENT...] <SPEC: builds version 1.0 of the tree ./NAME into ./root.
# SPEC is what follows the preamble's usual lines.
build_rpms() {
  {
    printf '%s\n' "Name: $1" 'Version: 1.0' "Release: $2" 'Summary: a test' 'License: none' 'AutoReq: no'
    cat
    printf '%s\n' '%description' '%install' "cp -a '$SCRATCH/$1/.' %{buildroot}"
  } >"$1.spec"
  rpmbuild -bb --quiet -D "_topdir $SCRATCH/rpmbuild" -D "_tmppath $SCRATCH" -D "_rpmdir $SCRATCH/root" \
    -D '_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' -D '__os_install_post %{nil}' \
    --dbpath "$SCRATCH/no-database" "${@:3}" "$1.spec" >rpmbuild.log 2>&1 || fail "rpmbuild: $(tail rpmbuild.log)"
}

# query PACKAGE ARGUMENT...
query() { rpm --dbpath "$SCRATCH/no-database" -qp "$@"; }

# expect_sound PACKAGE...: rpm finds all their digests right, and no signature.
expect_sound() {
  local package
  for package; do
    rpm --dbpath "$SCRATCH/no-database" -Kv "$package" >digests || fail "rpm -K: $(cat digests)"
    expect_equal "$(tail -n +2 digests | grep -c 'digest: OK$')/$(wc -l <digests)" 4/5 "$(cat digests)"
  done
}

# scratch_rpm ARGUMENT...: rpm, with ./installed as its root.
scratch_rpm() { rpm --root "$SCRATCH/installed" --noplugins "$@"; }
