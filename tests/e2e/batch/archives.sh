#!/bin/bash
# Archives that bfarm does not handle are counted, in one line and in the report.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/common.bash"

mkdir -p in/pool in/usr/share/doc/tool
for name in pool/{a.whl,b.WHL,c.conda,d.pkg.tar.zst,e.tar.zst,tool_1.orig.tar.gz,Packages.gz} \
  usr/share/doc/tool/{changelog.gz,examples.tar.gz}; do
  echo "only the name counts" >"in/$name"
done
ln -s a.whl in/pool/latest.whl
line='5 archives that bfarm does not handle: 2 .whl, 1 .conda, 1 .pkg.tar.zst, 1 .tar.zst'
counts='.unhandled_archives == {".whl": 2, ".conda": 1, ".pkg.tar.zst": 1, ".tar.zst": 1}'
manifest in out shuffle 0 'images: [".", "*/"]'
expect_status 2 "$BFARM" submit out.json
expect_text stderr "matches no program or library, only $line"

compile in/pool/program <<<'int main(void) { return 0; }'
expect_counted() {
  expect_status 0 "$BFARM" "$@"
  expect_equal "$(cat stdout stderr | grep -F -e archive -e warning)" "passed over $line"
  expect_report out "$counts and (.images | length) == 1"
  rm out.report.json
}
expect_counted submit out.json

# Only files that have settled get on the list of those that need not be opened again.
has_settled() { ((EPOCHSECONDS > $(stat -c %Z in/usr/share/doc/tool/examples.tar.gz) + 2)); }
await has_settled
"$BFARM" submit -q out.json --part 1/2
"$BFARM" submit -q out.json --part 2/2
expect_valid report out.report.part-1-of-2.json
expect_counted merge-reports out.json --parts 2
[ -s out.state/passed-over ] || fail "no file is remembered as passed over"
expect_counted submit out.json
