#!/bin/bash
# What else lies in a folder of uploads neither stops the night nor counts twice.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"
# shellcheck source=tests/e2e/profile/uploads.bash
. "$HERE/uploads.bash"

drop_privileges
umask 0
subject root/program
samples digest.data 0 digest=800
samples idle.data 0
upload up/host/1 0 digest.data
upload up/idle 0 idle.data
shown_samples() { "$BFARM" profile show --json "$@" | jq .samples; }

mkdir -m 0 up/lost+found
mkfifo up/fifo
ln -s nowhere up/broken
ln -s . up/loop
ln -s host/1 up/latest
night 0 '"up"'
expect_heat 800
expect_report out '.warnings | length == 4'
for name in lost+found fifo broken loop; do expect_warning "$PWD/up/$name: passed over"; done
expect_equal "$(shown_samples up)" 800
night 0 '"up/**/1"' && expect_warning 'up/lost+found: passed over: cannot read the folder'
night 2 '["up", "up/lost+found"]' && expect_text stderr 'Permission denied'
expect_status 0 "$BFARM" profile fold --keep 0 up
expect_text stderr 'up/lost+found: passed over'
expect_equal "$(shown_samples up)" 800
rm -d up/{lost+found,fifo,broken,loop,latest}

# A backup of the folded file, from before the last fold.
cp up/folded.profile backup
upload up/2 0 digest.data
"$BFARM" profile fold --keep 0 up
cp backup up/a
night 0 '"up"'
expect_heat 1600
expect_warning "up/a: passed over: it repeats uploads that $PWD/up/folded.profile holds"
expect_status 0 "$BFARM" profile fold --keep 0 up
expect_text stderr 'up/a stays'
rm up/a
expect_equal "$(shown_samples up)" 1600

# Only idle hosts have uploaded.
cp out/program before
upload quiet/1 0 idle.data
night 2 '"quiet"'
cmp before out/program

# With no dated profile beside it, the start of a dated perf.data is better than nothing.
mkdir raw
PYTHONPATH=$HERE python3 - <<'END'
import struct
from perf_file import PerfFile

out = PerfFile()
FEATURE, CLOCK_DATA = 80, 29
out.record(FEATURE, struct.pack("<QIIQQ", CLOCK_DATA, 1, 1, 1577836800 * 10**9, 0), 0)
out.map(1, 1, 1 << 30, 4096, 0, "/usr/bin/absent")
for _ in range(100):
    out.sample(1, 2, 1 << 30)
with open("raw/cut", "wb") as file:
    file.write(out.piped()[:-5])
END
expect_equal "$(shown_samples raw)" 99
expect_equal "$(shown_samples raw up)" 1600

# Hosts of the other architecture have a program at the same path.
need aarch64-linux-gnu-gcc
mv root/program native
ARCH=aarch64 subject root/program
samples foreign.data 0 digest=5000
upload up/foreign 0 foreign.data
mv native root/program
night 0 '"up"'
expect_heat 1600
expect_report out '.images[0] | (.profile.stale or .warnings) | not'
night 2 '"up/foreign"' && expect_text stderr 'too little code in common'
