#!/bin/bash
# RPMs of a real program and its library upgrade a root through dnf, work, verify, and can be undone.
# shellcheck source=tests/e2e/packages/rpm.bash
. "$(dirname "$0")/rpm.bash"
need dnf createrepo_c xz getcap
need_machine root

install -D /usr/bin/xz squeeze/usr/bin/xz
ln squeeze/usr/bin/{xz,unxz}
ln -s xz squeeze/usr/bin/xzcat
install -D "$(ldd /usr/bin/xz | awk '/liblzma/ { print $3 }')" squeeze/usr/lib64/liblzma.so.5
sample squeeze/usr/libexec/helper
mkdir -p squeeze/{etc,usr/include,var/log}
echo level=6 | tee squeeze/{etc/squeeze.conf,usr/include/squeeze.h,var/log/squeeze.log} >/dev/null
capabilities=
if machine_has 'extended attributes' capabilities; then capabilities='%caps(cap_net_raw=p)'; fi

# releases RELEASE: as a distribution splits it up, with exact versions between the parts.
releases() {
  build_rpms squeeze "$1" -D '__debug_package 1' -D '__debug_install_post %{nil}' -D '_binary_payload w3.zstdio' <<END
Epoch: 2
Requires: squeeze-libs%{?_isa} = 2:1.0-%{release}
Provides: compressor = 1.0-%{release}
%package libs
Summary: the library
AutoReq: no
%package devel
Summary: no program
Requires: squeeze = 2:1.0-%{release}, squeeze-libs%{?_isa} = 2:1.0-%{release}, compressor = 1.0-%{release}
%description libs
%description devel
%post -p <lua>
io.open("/installs", "a"):write(arg[2] .. " "):close()
%triggerin -p <lua> -- squeeze-libs
io.open("/triggered", "w"):close()
%files
/usr/bin/*
$capabilities %attr(2750,root,root) /usr/libexec/helper
%config(noreplace) /etc/squeeze.conf
%ghost /var/log/squeeze.log
%files libs
/usr/lib64/*
%files devel
/usr/include/*
END
}
releases 1.el9
submit 0 out ''
new=1.0-1.el9^bfarm1~shuffled
expect_equal "$(listing out)" "squeeze-$new.$CPU.rpm squeeze-libs-$new.$CPU.rpm"
expect_image out "squeeze-1.0-1.el9.$CPU.rpm" ".output_version == \"2:$new\""
expect_sound out/*

described() {
  query "$1" --scripts --triggers --requires
  query "$1" --qf '%{SOURCERPM} %{PAYLOADCOMPRESSOR}\n[%{FILENAMES} %{FILEMODES} %{FILEFLAGS} %{FILECAPS} %{FILECOLORS} %{FILEMTIMES} %{FILENLINKS} %{FILEPROVIDE}\n]' |
    grep -v build-id/
}
for name in squeeze squeeze-libs; do
  diff <(described "root/$name-1.0-1.el9.$CPU.rpm") <(described "out/$name-$new.$CPU.rpm")
done

# scratch_dnf FOLDER ARGUMENT...: with FOLDER as its only repository.
scratch_dnf() {
  createrepo_c -q --no-database "$1"
  dnf -qy -c dnf.conf --noplugins --installroot "$SCRATCH/installed" --releasever 9 --refresh --nogpgcheck \
    --setopt reposdir=/dev/null --setopt best=1 --repofrompath "own,$SCRATCH/$1" "${@:2}" >dnf.log 2>&1 || fail "dnf: $(cat dnf.log)"
}
expect_installed() { expect_equal "$(scratch_rpm -q --qf '%{VERSION}-%{RELEASE} ' squeeze{,-libs,-devel})" "$* "; }

echo "[main]" >dnf.conf
scratch_rpm -i root/*.rpm
echo level=9 >installed/etc/squeeze.conf
touch -d tomorrow installed/etc/squeeze.conf # It may have been packed in this very second.
rm installed/triggered
scratch_dnf out upgrade
expect_installed "$new" "$new" 1.0-1.el9
expect_equal "$(cat installed/installs installed/etc/squeeze.conf)" '1 2 level=9'
[ -e installed/triggered ] || fail 'the trigger did not run'
expect_equal "$(scratch_rpm -Va || true)" '..5....T.  c /etc/squeeze.conf'
[ installed/usr/bin/xz -ef installed/usr/bin/unxz ] || fail 'the hard link is broken'
[ -z "$capabilities" ] || getcap installed/usr/libexec/helper | grep -q cap_net_raw
expect_equal "$(scratch_rpm -q --qf '%{SIZE}' squeeze-libs)" \
  "$(($(stat -c %s installed/usr/lib64/liblzma.so.5) + $(find installed/usr/lib/.build-id -lname '*liblzma*' -printf %s)))"

# Each file is found by its new build-id, and nothing is left of the old ones.
for file in bin/xz lib64/liblzma.so.5 libexec/helper; do
  ! cmp -s {squeeze,installed}/usr/$file || fail "$file is the original"
  id=$(readelf -n installed/usr/$file | awk '/Build ID/ { print $3 }')
  [ "installed/usr/lib/.build-id/${id:0:2}/${id:2}" -ef installed/usr/$file ] || fail "no link leads to $file"
  scratch_rpm -qf "/usr/lib/.build-id/${id:0:2}" >/dev/null
done
expect_equal "$(find installed/usr/lib/.build-id -type l -o -empty | wc -l)" 4
LD_LIBRARY_PATH=installed/usr/lib64 installed/usr/bin/xz <"$TESTS/lib.sh" | cmp - <(xz <"$TESTS/lib.sh")
xz -c "$TESTS/lib.sh" | LD_LIBRARY_PATH=installed/usr/lib64 installed/usr/bin/unxz | cmp - "$TESTS/lib.sh"
same_behaviour {squeeze,installed}/usr/libexec/helper

scratch_dnf root downgrade squeeze-{,libs-}1.0-1.el9
expect_installed 1.0-1.el9 1.0-1.el9 1.0-1.el9
cmp {squeeze,installed}/usr/bin/xz
scratch_rpm -U out/*.rpm

releases 1.el9_1
scratch_dnf root upgrade
expect_installed 1.0-1.el9_1 1.0-1.el9_1 1.0-1.el9_1
