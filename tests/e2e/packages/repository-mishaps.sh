#!/bin/bash
# Whatever befalls a pool or a repository, no version gets other bytes, and a rollback holds.
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "$0")/common.bash"
need apt-ftparchive

mkdir -p root/var/lib/dpkg aside twin/usr/lib
touch root/var/lib/dpkg/status twin/usr/lib/data
sample tool/usr/bin/tool
sample other/usr/bin/other 1
build_package tool tool 1 amd64 'Multi-Arch: same'
build_package other other 1 amd64
cp root/*.deb aside/

# night STATUS SEED [MEMBERS]
night() { submit "$1" out "repository: true, seed: $2, ${3:-}"; }
back() { expect_status "$1" "$BFARM" rollback out.json "${@:2}"; }
# expect_listed TEXT: the packages and their versions, without what all have in common.
expect_listed() { expect_equal "$(awk '/^(Package|Version):/ { print $2 }' out/Packages | sed 's/^1bfarm//; s/~shuffled//' | xargs)" "$1"; }
files_of() { dpkg-deb --fsys-tarfile "out/tool_1bfarm$1~shuffled_amd64.deb" | tar -xO ./usr/bin/tool; }

night 0 1
printf junk | dd of=out/tool_1bfarm1~shuffled_amd64.deb bs=1 seek=999 conv=notrunc status=none
night 0 1
expect_listed 'other 1 tool 1.2'
printf junk >>out/other_1bfarm1~shuffled_amd64.deb
: >root/other_1_amd64.deb
night 0 2
expect_image out other_1_amd64.deb '.status == "refused"'
expect_text stderr 'other_1bfarm1~shuffled_amd64.deb is gone or has changed'
expect_listed 'tool 1.3'

# Each rollback goes further, also past a night that changed only other packages.
cp aside/other* root/
night 0 2
rm root/other*
back 0
expect_text stderr 'stays as it is'
expect_listed 'other 1.2 tool 1.3'
back 0
expect_listed 'other 1.2 tool 1.4'
cmp <(files_of 1.2) <(files_of 1.4)

# The pin outlasts a bad download, a night's absence, and a new twin.
truncate -s 500 root/tool_1_amd64.deb
night 1 2
expect_listed 'tool 1.4'
rm root/tool*
cp aside/other* root/
night 0 2 'overrides: [{images: "other*", exclude: true}]'
expect_listed 'other 1.3'
expect_image out other_1_amd64.deb .original_files
rm root/other*
cp aside/tool* root/
night 0 2
expect_listed 'tool 1.4'
build_package twin tool 1 i386 'Multi-Arch: same'
night 0 2
expect_listed 'tool 1.4'

# Twins stay listed together.
night 0 3
expect_listed 'tool 1.5 tool 1.5'
truncate -s 500 root/tool_1_i386.deb
night 1 4
expect_listed 'tool 1.5 tool 1.5'
build_package twin tool 1 i386 'Multi-Arch: same'

# A merge does not take the reports of another night.
expect_status 0 "$BFARM" submit out.json --part 1/2
expect_status 0 "$BFARM" submit out.json --part 2/2
expect_status 0 "$BFARM" merge-reports out.json --parts 2
back 0 --originals
expect_status 1 "$BFARM" merge-reports out.json --parts 2
expect_text stderr 'has had another night'
expect_listed 'tool 1.7 tool 1.7'

# After a run that was killed before its switch, the way back starts from what clients see.
back 0 --resume
night 0 5
seen=$(readlink out/nights/current)
night 0 6
ln -sfn "$seen" out/nights/current
back 0
files_of 1.10 | cmp - tool/usr/bin/tool
