# shellcheck shell=bash
# shellcheck source=tests/e2e/html/common.bash
. "$HERE/common.bash"

# The page of two real nights, with a race and some hot pages added, and what the terminal says of the same.
make_morning_page() {
  /usr/bin/python3 -c 'import selenium' 2>/dev/null || skip "python3-selenium is not installed"
  play_nights
  jq '.measurements = [{command: "./work", ratio: 0.91, low: 0.9, high: 0.92, rounds: 12, verdict: "faster", outputs: 2,
    seconds_before: 2, seconds_after: 1.82, cached: false}] |
    (.images[] | select(.path == "usr/bin/gawk")).figures.hot_pages_after = 90' night2.json >tonight.json
  "$BFARM" report tonight.json --since night1.json --html morning.html
  "$BFARM" report tonight.json --since night1.json >morning.txt
}

make_other_pages() {
  compile 'in/<b>program' <"$TESTS/e2e/inspect/subject.c"
  compile in/idle <<<'int main(void) { return 0; }'
  { cat in/idle && echo payload; } >in/appended
  rewrite in counting instrument
  mkdir counts
  BFARM_PROFILE_DIR=$PWD/counts 'counting/<b>program' >/dev/null
  rewrite in small optimize 0 'profiles: ["counts"]'
  "$BFARM" report small.report.json --html small.html
  "$BFARM" report counting.report.json --since small.report.json --html counting.html
  jq '.images = [] | del(.recorded)' small.report.json >empty.json
  "$BFARM" report empty.json --html empty.html
  "$BFARM" report "$HERE/released.json" --html released.html
  "$BFARM" report night2.json --since "$HERE/released.json" --html since-released.html

  jq '{command: "<b>work", rounds: 12, outputs: 2, seconds_before: 2, seconds_after: 1.5} as $race |
    .images[2] += {held_back: ($race + {ratio: 1.2, low: 1.1, high: 1.3}), reason_code: "slower"} |
    .measurements = [$race + ({ratio: 0.75, low: 0.72, high: 0.78}, {ratio: 1, low: 0.98, high: 1.02},
      {ratio: 1.2, low: 1.1, high: 1.3}, {ratio: 1, low: 1, high: 1, rounds: 0})]' small.report.json >measured.json
  "$BFARM" report measured.json --html measured.html

  jq '{is_package: true, status: "rewritten", functions: {total: 0, rewritten: 0, skipped: 0}, skips: []} as $package |
    .unhandled_archives = {".whl": 2} |
    .images += [$package + ({path: "a.deb", output: "a1.deb", gain: 200000}, {path: "b.deb", output: "b1.deb", original_files: true},
      {path: "c.deb", status: "unchanged", reason: "not worth a release", reason_code: "small-gain", gain: 1234,
        below_least_gain: true})]' small.report.json >packages.json
  "$BFARM" report packages.json --html packages.html

  python3 "$HERE/invent.py" empty.json 10000 1 >monday.json
  python3 "$HERE/invent.py" empty.json 10000 2 >tuesday.json
  "$BFARM" report tuesday.json --since monday.json --html large.html
}
