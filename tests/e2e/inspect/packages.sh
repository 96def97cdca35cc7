#!/bin/bash
# Packages of every format, their members, and folders. Nothing stays behind.
# shellcheck source=tests/e2e/packages/rpm.bash
. "$(dirname "$0")/../packages/rpm.bash"
# shellcheck source=tests/e2e/inspect/common.bash
. "$HERE/common.bash"
need dpkg-deb python3

# deb FILE: packs the tree ./tool.
deb() {
  mkdir -p tool/DEBIAN
  printf '%s\n' 'Package: tool' 'Version: 1' 'Architecture: all' 'Maintainer: none' 'Description: a test' >tool/DEBIAN/control
  dpkg-deb -Znone -b tool "$1" >/dev/null
}

prepare_subject
install -D in/program tool/usr/bin/program
ln tool/usr/bin/{program,second}
tool_rpm tool 1
mv root/tool*.rpm root/a.rpm
PYTHONPATH=$TESTS/e2e/containers python3 -B -c 'from images import *; oci([tree("tool")]).write("root/b.tar")'
cp out/program tool/usr/bin/ready
deb root/c.deb
head -c 2000 root/c.deb >root/damaged.deb
{ cat in/program && echo payload; } >root/loose
echo unread >root/wheel.whl
export TMPDIR=$SCRATCH/temporary
mkdir temporary

expect_status 1 "$BFARM" inspect --json root
mv stdout folder.answer
expect_answer folder '[.images[] | "\(.path) \(.status)"] == ["root/a.rpm/usr/bin/program optimizable",
  "root/b.tar/usr/bin/program optimizable", "root/c.deb/usr/bin/program optimizable",
  "root/c.deb/usr/bin/ready output", "root/loose refused"]'
expect_answer folder '[.packages[].status] == [null, null, null, "failed"] and .unhandled_archives == {".whl": 1}'

# The figures are those of the batch.
ask counted 'root/[abc].*' counts
expect_answer counted "[.images[].overview.trial.figures | values] == [range(3) | $(report out '.images[0].figures')]"
expect_status 0 "$BFARM" inspect root/c.deb counts
expect_text stdout 'root/c.deb/usr/bin/ready: It was optimized'
expect_text stdout '1 package. 2 images: 1 optimizable, 1 written by bfarm'

sample busy/sample
rewrite busy counting instrument
BFARM_PROFILE_DIR=$PWD/counts counting/sample moved >/dev/null
mv busy/sample tool/usr/bin/busy
deb busy/d.deb
rewrite busy packed optimize 0 'profiles: ["counts"]'
ask gain busy/d.deb counts
expect_answer gain ".packages[0] | .gain > 0 and .gain == $(report packed '.images[0].gain')"

ask loose out/program counts --original in/program --function classify
ask member root/c.deb/usr/bin/ready counts --original root/a.rpm/usr/bin/second --function classify
expect_equal "$(jq .function member.answer)" "$(jq .function loose.answer)" "a member's listing"
ask address root/b.tar/usr/bin/program --address classify
expect_answer address '.addresses[0].line != null'
expect_valid inspect ./*.answer

expect_status 1 "$BFARM" inspect root/c.deb/bin/ready
expect_text stderr 'did you mean usr/bin/ready?'
expect_status 1 "$BFARM" inspect root/c.deb --function classify
expect_text stderr 'root/c.deb/PATH'
expect_status 1 "$BFARM" inspect root/*.deb
expect_text stderr 'quote the glob'
expect_status 1 "$BFARM" inspect 'root/*.whl'
expect_text stderr 'only 1 archive that bfarm does not handle'
expect_equal "$(listing temporary)" ''

# With a full pipe for its output, it stays at the package's first line until it is ended.
mkfifo pipe
exec 3<>pipe
dd if=/dev/zero of=pipe oflag=nonblock 2>/dev/null || true
is_unpacked() { [[ $(listing temporary) = *ready* ]]; }
is_clean() { [ -z "$(ls -A temporary)" ]; }
set -m
for signal in INT KILL; do
  "$BFARM" inspect root/c.deb >pipe &
  await is_unpacked
  kill -"$signal" -- -$!
  await is_clean
done
