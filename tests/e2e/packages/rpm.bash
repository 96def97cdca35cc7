# shellcheck shell=bash
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "${BASH_SOURCE[0]}")/../batch/common.bash"
need rpm rpmbuild
# Debian's rpm keeps its database in the home folder.
export HOME=$SCRATCH/home
mkdir "$HOME"
echo '%_dbpath /var/lib/rpm' >"$HOME/.rpmmacros"
# shellcheck disable=SC2034 # For the tests.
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
    expect_equal "$(grep -v ALT digests | tail -n +2 | xargs)" \
      'Header SHA256 digest: OK Header SHA1 digest: OK Payload SHA256 digest: OK MD5 digest: OK'
  done
}

# scratch_rpm ARGUMENT...: rpm, with ./installed as its root.
scratch_rpm() { rpm --root "$SCRATCH/installed" --noplugins "$@"; }

# tool_rpm NAME RELEASE [ARGUMENT...]: a package of the tree ./tool, which is made if need be.
tool_rpm() {
  if [ ! -d tool ]; then
    sample tool/usr/bin/tool
    ln tool/usr/bin/{tool,again}
    ln -s tool tool/usr/bin/link
    install -Dm 644 "$TESTS/lib.sh" tool/usr/share/text
  fi
  [ -e "$1" ] || ln -s tool "$1"
  build_rpms "$@" <<<"${PREAMBLE:-}"$'\n%files\n/usr/*/*'
}

# alter_rpm INPUT OUTPUT CHANGE...
alter_rpm() { python3 "$TESTS/e2e/packages/alter_rpm.py" "$@"; }
