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

jq '{command: "<b>work", rounds: 12, outputs: 2, seconds_before: 2, seconds_after: 1.5} as $race |
  .images[0].held_back = $race + {ratio: 1.2, low: 1.1, high: 1.3} |
  .measurements = [$race + ({ratio: 0.75, low: 0.72, high: 0.78}, {ratio: 1, low: 0.98, high: 1.02},
    {ratio: 1.2, low: 1.1, high: 1.3}, {ratio: 1, low: 1, high: 1, rounds: 0})]' out.report.json >measured.json
"$BFARM" report measured.json --html measured.html

jq '{is_package: true, status: "rewritten", functions: {total: 0, rewritten: 0, skipped: 0}, skips: []} as $package |
  .unhandled_archives = {".whl": 2} |
  .images += [$package + ({path: "a.deb", output: "a1.deb", gain: 200000}, {path: "b.deb", output: "b1.deb", original_files: true},
    {path: "c.deb", status: "unchanged", reason: "not worth a release", gain: 1234, below_least_gain: true})]' out.report.json >packages.json
"$BFARM" report packages.json --html packages.html

python3 "$HERE/invent.py" out.report.json 10000 1 >monday.json
python3 "$HERE/invent.py" out.report.json 10000 2 >tuesday.json
"$BFARM" report tuesday.json --since monday.json --html large.html
python3 "$HERE/visit.py"
