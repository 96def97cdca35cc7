#!/bin/bash
# The page in a real browser: of a real batch, and of 10,000 images with hostile names.
# SCREENSHOTS=FOLDER keeps pictures of it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
need chromium

compile 'in/<b>program' <"$TESTS/e2e/inspect/subject.c"
compile in/idle <<<'int main(void) { return 0; }'
{ cat in/idle && echo payload; } >in/appended
rewrite in counting instrument
mkdir counts
BFARM_PROFILE_DIR=$PWD/counts 'counting/<b>program' >/dev/null
rewrite in out optimize 0 'profiles: ["counts"]'
"$BFARM" report out.report.json --html real.html
"$BFARM" report counting.report.json --since out.report.json --html counting.html
jq '.images = []' out.report.json >empty.json
"$BFARM" report empty.json --html empty.html

python3 "$HERE/invent.py" out.report.json 10000 1 >monday.json
python3 "$HERE/invent.py" out.report.json 10000 2 >tuesday.json
"$BFARM" report tuesday.json --since monday.json --html large.html
python3 "$HERE/visit.py"
