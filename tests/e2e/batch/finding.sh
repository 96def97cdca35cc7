#!/bin/bash
# Files, folders, globs and links lead to images, and outputs get all their names.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

sample root/usr/lib/libx.so.1.2
ln -s libx.so.1.2 root/usr/lib/libx.so.1
ln -s /lib/libx.so.1 root/usr/lib/libx.so
ln -s usr/lib root/lib
mkdir -p root/usr/bin root/etc root/opt/deep/er
cp root/usr/lib/libx.so.1.2 root/usr/bin/one
ln root/usr/bin/one 'root/usr/bin/['
cp root/usr/bin/one root/opt/deep/er/tool
ln -s /etc/choice root/usr/bin/chosen
ln -s ../../../../opt/deep/er/tool root/etc/choice
ln -s . root/usr/bin/X11
ln -s /bin/sh root/usr/bin/host-shell
echo text >root/usr/bin/script

finds() {
  submit 0 out "images: $1"
  expect_equal "$(listing out)" "$2" "the output of $1"
}
library='usr usr/lib usr/lib/libx.so usr/lib/libx.so.1 usr/lib/libx.so.1.2'
finds '"lib/libx.so.1.2"' "$library"
expect_equal "$(report out '.images[].path') $(readlink out/usr/lib/libx.so)" 'usr/lib/libx.so.1.2 /lib/libx.so.1'
finds '["/lib/", "l?b/*.so*", "usr/./lib/libx.so"]' "$library"
expect_report out '.images | length == 1'
finds "\"$SCRATCH/root/usr/lib\"" "$library"
finds '["**/too[l]", "*.none"]' 'opt opt/deep opt/deep/er opt/deep/er/tool'
expect_text stderr '*.none matches no program'
finds '"usr/bin/["' 'usr usr/bin usr/bin/[ usr/bin/one'
finds '"usr/bin"' 'etc etc/choice opt opt/deep opt/deep/er opt/deep/er/tool usr usr/bin usr/bin/[ usr/bin/chosen usr/bin/one'
[ out/usr/bin/one -ef 'out/usr/bin/[' ] || fail "the hard link is lost"
same_behaviour root/usr/bin/one out/usr/bin/one
