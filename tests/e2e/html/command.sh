#!/bin/bash
# `bfarm report` carries a report into the page unharmed, and names what is wrong with a bad one.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

compile in/program <<<'int main(void) { return 0; }'
rewrite in out shuffle
python3 "$HERE/invent.py" out.report.json 30 1 >good.json
/usr/bin/python3 "$TESTS/e2e/batch/validate.py" "$REPOSITORY/schemas/report.schema.json" good.json
"$BFARM" report good.json --html page.html
sed -nE 's|^<script id="data" type="application/json">(.*)</script>$|\1|p' page.html >data
! grep -q '<' data || fail "a name could end the script"
expect_equal "$(jq -S .current.report.images data)" "$(jq -S .images good.json)" "the page's data"
"$BFARM" report good.json --html - | cmp - page.html

# The manual lists every code that a report can hold.
for code in $(jq -r '.explanations.reasons | keys - ["blamed", "not-in-batch", "run-warning"] | .[]' data); do
  expect_text "$REPOSITORY/docs/reports.md" "\`$code\`"
done

# refuse EDIT MESSAGE
refuse() {
  jq "$1" good.json >bad.json
  expect_status 1 "$BFARM" report good.json --since bad.json --html page.html
  expect_text stderr "bad.json: $2"
}
cp page.html kept.html
refuse '.version = 2' 'a later release of bfarm wrote it'
refuse '.images[3].path = 7' 'images[3]: "path" is not a string'
refuse 'del(.images[2].functions.total)' 'images[2]: functions: "total" is missing'
refuse '[.]' 'this is not a report'
expect_status 1 "$BFARM" report out.json --html page.html
expect_text stderr 'this is not a report'
head -c 900 good.json >cut.json
expect_status 1 "$BFARM" report cut.json --html page.html
expect_text stderr 'cut.json:1:'
expect_status 1 "$BFARM" report absent.json --html page.html
expect_text stderr 'absent.json: '
cmp page.html kept.html

expect_status 1 "$BFARM" report good.json --html absent/page.html
expect_status 2 "$BFARM" report good.json --html ""
expect_status 0 "$BFARM" report good.json
expect_no_controls stdout
expect_status 2 "$BFARM" report good.json --html ./good.json
expect_text stderr 'would overwrite the report'
