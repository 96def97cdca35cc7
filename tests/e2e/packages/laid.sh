#!/bin/bash
# Commands see the pool's packages in their root, though none or an older one is installed.
# shellcheck disable=SC2016 # For the commands.
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "$0")/common.bash"
need_machine 'mount namespaces' ptrace

# release NAME VERSION ARCHITECTURE: builds the tree ./NAME into ./root/pool.
release() {
  mkdir -p "$1/DEBIAN" root/pool
  printf '%s\n' "Package: $1" "Version: $2" "Architecture: $3" 'Maintainer: none' 'Description: a test' >"$1/DEBIAN/control"
  SOURCE_DATE_EPOCH=1000 dpkg-deb --root-owner-group -Znone -b "$1" "root/pool/$1_$2_$3.deb" >/dev/null
}
put() { mkdir -p "$(dirname "$1")" && echo "$2" >"$1"; }
trains() { grep -q 'running train' stdout stderr; }

# The library lies where only a fresh ld.so.cache leads, and the program under /bin, which is a link.
compile libgreet/usr/lib/bfarm-greet/libgreet.so.1.0 -shared -fPIC -Wl,-soname,libgreet.so.1 <<<'
  int greet(int n) { int sum = 0; for (int i = 0; i < n; i++) sum += i % 3 ? i : 1; return sum; }'
ln -s libgreet.so.1.0 libgreet/usr/lib/bfarm-greet/libgreet.so.1
put libgreet/etc/ld.so.conf.d/bfarm-greet.conf /usr/lib/bfarm-greet
release libgreet 1.0 amd64
greeter() {
  compile greeter/bin/bfarm-greeter "-DVERSION=\"$1\"" libgreet/usr/lib/bfarm-greet/libgreet.so.1 <<<'
    #include <stdio.h>
    int greet(int);
    int main(int count, char **words) { return printf("%s %d\n", VERSION, greet(count * 1000)) < 0; }'
  release greeter "$1" amd64
}
greeter 1.9
cp greeter/bin/bfarm-greeter older-greeter
greeter 1.10
put data/usr/share/bfarm-greet/words hello
put data/usr/share/bfarm-greet/unread 1
put data/var/lib/bfarm-greet/seed 7
put data/bfarm-greet/top high
put data/etc/passwd packaged
put data/etc/bfarm-greet.conf default
put data/usr/bin/bfarm-script $'#!/bin/bfarm-greeter\n'
chmod +x data/usr/bin/bfarm-script
release data 1.0 all
ARCH=aarch64 sample foreign/usr/bin/ls
release foreign 1.0 arm64
put foreign-data/usr/share/bfarm-greet/more foreign
release foreign-data 1.0 arm64
sample idle/usr/bin/bfarm-idle
release idle 1.0 amd64

cat >root/check <<'END'
set -ex
test "$(bfarm-greeter)" = '1.10 333001'
test "$(/usr/bin/bfarm-script)" = '1.10 1333334'
test "$(cat /usr/share/bfarm-greet/words /var/lib/bfarm-greet/seed /bfarm-greet/top /etc/bfarm-greet.conf)" = 'hello
7
high
default'
test "$(cat /etc/passwd)" != packaged
test "$(ls /usr/share/bfarm-greet)" = 'unread
words'
test "$(echo /usr/bin/bfarm-[gs]*)" = '/usr/bin/bfarm-greeter /usr/bin/bfarm-script'
test "$(cd /usr/share/bfarm-greet && pwd -P)" = /usr/share/bfarm-greet
if echo spoiled >>/usr/bin/bfarm-greeter; then exit 1; fi
echo spoiled >>/usr/share/bfarm-greet/unread || true
echo kept >"$1"
END
cp root/check check
members='mode: "optimize", images: "pool", least_gain: 0, train: "bfarm-greeter && cat /usr/share/bfarm-greet/words"'
exercise() {
  submit 0 "$1" "$members, check: \"sh check $1.written\" ${2:-}"
  expect_image "$1" pool/greeter_1.10_amd64.deb/bin/bfarm-greeter '.status == "rewritten" and .checked'
  expect_image "$1" pool/libgreet_1.0_amd64.deb/usr/lib/bfarm-greet/libgreet.so.1.0 '.status == "rewritten" and .checked'
  expect_image "$1" pool/greeter_1.9_amd64.deb/bin/bfarm-greeter '.checked | not'
  expect_image "$1" pool/foreign_1.0_arm64.deb/usr/bin/ls '.status == "unchanged"'
  expect_text "$1.written" kept
  ! grep -rq spoiled "$1.state" --include=unread || fail "a command changed an unpacked package"
  [ ! -e /usr/bin/bfarm-greeter ] || fail "the host has changed"
}
exercise out
expect_equal "$(find out.state -name 'unpacked*' -printf '%m ')" '700 700 ' 'the modes of the folders with unpacked files'

# Training is repeated for a package whose file it read, and for no other.
put data/usr/share/bfarm-greet/unread 2
release data 1.0 all
submit 0 out "$members"
! trains || fail "a file that training did not read made it run again"
put data/usr/share/bfarm-greet/words howdy
release data 1.0 all
submit 0 out "$members"
trains || fail "a changed package went unnoticed"
put data/usr/share/bfarm-greet/words hello
release data 1.0 all

# Each part needs the packages of the others.
for part in 1/2 2/2; do submit 0 parts "$members" --part "$part"; done
expect_status 0 "$BFARM" merge-reports parts.json --parts 2
cmp parts/pool/greeter_1.10*.deb out/pool/greeter_1.10*.deb

# In a root of its own, with the older version installed, and a C library from the pool.
small_root root cat ls ldconfig
cp older-greeter root/usr/bin/bfarm-greeter
put root/etc/passwd own
put root/etc/ld.so.conf 'include /etc/ld.so.conf.d/*.conf'
mkdir -p root/var/{cache,lib}
mv root/usr/bin/ldconfig root/usr/sbin
for file in root/usr/lib/*/libc.so.6 root/usr/lib64/ld-*; do
  install -D "$file" "libc/${file#root/usr/}"
  rm "$file"
done
release libc 2.0 amd64
own_root='chroot: true, images: ["pool", "usr/bin/bfarm-greeter"], overrides: [{images: "pool/libc_*", exclude: true}]'
fingerprint() { find root -path root/var -prune -o -printf '%p %s %T@\n' -type f -exec cksum {} + | sort; }
before=$(fingerprint)
exercise own ", $own_root"
expect_image own usr/bin/bfarm-greeter '.checked | not'
expect_equal "$(fingerprint)" "$before" 'the root'

# What was laid on the night before must not outlast a change of the root.
put root/etc/bfarm-greet.conf own
submit 0 own "$members, $own_root, check: \"cat /etc/bfarm-greet.conf >/var/lib/new\""
expect_equal "$(listing root/var)" 'cache lib lib/new' "the root's /var"
expect_text root/var/lib/new own
rm root/etc/bfarm-greet.conf
before=$(fingerprint)

plain=$BFARM
confine d
exercise own-diverted ", $own_root"
expect_equal "$(fingerprint)" "$before" 'the root'
mv root/pool/libc_* .
exercise diverted
submit 0 diverted "$members"
! trains || fail "an unchanged pool was trained again, without mounts"

if machine_has root 'both as root and as a user' && machine_has 'user namespaces' 'as a user'; then
  BFARM=$plain
  drop_privileges
  exercise user
  ! grep -q ptrace stdout stderr || leave_out 'this machine lacks overlays for ordinary users'
fi
