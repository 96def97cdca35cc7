#!/bin/bash
# What `make install` stages runs the main job by itself, and `make uninstall` leaves no file.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/install/common.bash
. "$HERE/common.bash"

places=(DESTDIR="$PWD/stage area" PREFIX=/opt/tools)
(umask 077 && run_make install "${places[@]}")
expect_equal "$(find 'stage area' -type f ! -path '*/opt/tools/*' -o -type f ! -perm -044)" '' "misplaced or private"
cp -r 'stage area/opt/tools' moved
expect_text moved/lib/systemd/system/bfarm.service 'ExecStart=/opt/tools/bin/bfarm '

BFARM=$PWD/moved/bin/bfarm
compile in/program <"$TESTS/e2e/inspect/subject.c"
rewrite in counting instrument
mkdir counts
BFARM_PROFILE_DIR=$PWD/counts counting/program >/dev/null
rewrite in out optimize 0 'profiles: ["counts"]'
same_behaviour in/program out/program
"$BFARM" report out.report.json --html page.html
expect_text page.html '"path":"program"'

run_make uninstall "${places[@]}"
expect_equal "$(find 'stage area' ! -type d)" '' "what is left"
