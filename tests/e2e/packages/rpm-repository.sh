#!/bin/bash
# dnf follows a signed repository of RPMs, with their twins and debug packages, and back.
# shellcheck source=tests/e2e/packages/rpm.bash
. "$(dirname "$0")/rpm.bash"
need dnf createrepo_c gpg gpgconf objcopy readelf
need_machine root
[ "$CPU" = x86_64 ] || skip 'only x86-64 has twins'

export GNUPGHOME=$SCRATCH/keys
mkdir -m 700 keys
gpg -q --batch --passphrase '' --quick-gen-key repository rsa2048 sign never 2>/dev/null
gpg --armor --export >key.asc
gpgconf --kill all

id_of() { readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'; }
debug_file_of() { id_of "$1" | sed 's|^..|usr/lib/debug/.build-id/&/|; s|$|.debug|'; }
mkdir -p tool/usr/{bin,lib/debug}
cc -O2 -g -Wl,--build-id -DSALT=0 -o tool/usr/bin/tool "$TESTS/e2e/batch/sample.c"
objcopy --only-keep-debug tool/usr/bin/tool tool/usr/lib/debug/tool.debug
strip tool/usr/bin/tool
build_rpms tool 1.el9 <<'EOF'
%files
/usr/bin/tool
%package debuginfo
Summary: a test
AutoReq: no
%description debuginfo
%files debuginfo
/usr/lib/debug/tool.debug
EOF
mv tool first-tool
mkdir -p tool/usr/lib strict/usr/share
touch tool/usr/lib/data strict/usr/share/data
build_rpms tool 1.el9 --target i686 <<<$'%files\n/usr/lib/data'
sample bound/usr/bin/bound
build_rpms bound 1.el9 <<<$'%files\n/usr/bin/bound'
build_rpms strict 1.el9 <<<$'Conflicts: bound > 1.0-1.el9, tool > 1.0\n%files\n/usr/share/data'
scratch_rpm -i root/*.rpm

printf '%s\n' '[main]' '[own]' 'name=own' "baseurl=file://$SCRATCH/out" gpgcheck=0 repo_gpgcheck=1 \
  "gpgkey=file://$SCRATCH/key.asc" >dnf.conf
# client_gets RELEASE
client_gets() {
  dnf -qy -c dnf.conf --noplugins --installroot "$SCRATCH/installed" --releasever 9 --refresh \
    --setopt reposdir=/dev/null --setopt best=1 upgrade >dnf.log 2>&1 || fail "dnf: $(cat dnf.log)"
  expect_equal "$(scratch_rpm -q --qf '%{RELEASE} ' tool tool-debuginfo bound)" "$1 $1 $1 1.el9 "
  scratch_rpm -Va
  expect_equal "$(id_of "installed/$(debug_file_of installed/usr/bin/tool)")" "$(id_of installed/usr/bin/tool)"
}

submit 0 out "repository: true, sign: \"trap 'gpgconf --kill all' EXIT; gpg --batch\""
expect_image out bound-1.0-1.el9.x86_64.rpm '.reason | test("^strict could not")'
client_gets '1.el9^bfarm1~shuffled'
same_behaviour first-tool/usr/bin/tool installed/usr/bin/tool
first_lists=$(ls out/repodata/*.gz)

expect_status 0 "$BFARM" rollback out.json
client_gets '1.el9^bfarm1.2~shuffled'
cmp first-tool/usr/bin/tool installed/usr/bin/tool
xargs ls <<<"$first_lists" >/dev/null
