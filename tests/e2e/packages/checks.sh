#!/bin/bash
# Hand-made packages are rewritten if dpkg installs them and finds them sound, and otherwise fail.
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "$0")/common.bash"
need zstd

installs() {
  rm -rf installed
  scratch_dpkg -i "$1" >dpkg.log 2>&1 && [ -z "$(scratch_dpkg --verify)" ]
}

sample program
mkdir root
python3 "$HERE/assemble.py" program root
cp root/good-gz.deb root/good-installer.udeb
cp root/good-gz.deb root/good-debug.ddeb
submit 1 out ''
for path in root/good-*; do
  name=${path#root/}
  installs "$path" || fail "dpkg rejects $name: $(cat dpkg.log)"
  installs "out/$name" || fail "dpkg rejects the output for $name: $(cat dpkg.log stdout)"
  same_behaviour ./program installed/tool
  expect_text installed/caf$'\xe9' 'not UTF-8'
done
for path in root/bad-*; do
  name=${path#root/}
  ! installs "$path" || fail "dpkg accepts $name"
  expect_image out "$name" '.status == "failed"'
  [ ! -e "out/$name" ] || fail "$name has an output"
done
expect_image out bad-bit.deb '.reason == "the package is damaged: data.tar: incorrect data check"'
expect_image out bad-sum.deb '.reason | test("tool does not match its line in md5sums")'

# A real .ddeb holds debug files, which have no code to rewrite.
rm root/*
mkdir -p symbols/usr/lib/debug
tool objcopy --only-keep-debug program symbols/usr/lib/debug/program.debug
package symbols xz
mv root/symbols_1.0-1_all.{deb,ddeb}
submit 0 out ''
expect_image out symbols_1.0-1_all.ddeb '.status == "unchanged"'
