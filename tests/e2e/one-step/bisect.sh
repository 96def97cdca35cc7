#!/bin/bash
# A failing check is traced to an image and a function, which is left out.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

need_machine 'mount namespaces'
for name in a b c; do sample root/$name; done
submit 0 out 'check: ["root/a && root/c && touch prepared", "rm prepared && root/a && root/b strict"]'
expect_image out b '.status == "rewritten" and .checked and (.blamed | map(.name) == ["sensitive"])'
# shellcheck disable=SC2016 # For jq.
expect_image out b '.blamed[0].address as $blamed | .skips | any(.address == $blamed and .reason == "excluded")'
expect_report out '[.images[].blamed] | map(length) == [0, 1, 0]'
expect_equal "$(out/a moved | tail -n 1) $(out/b moved | tail -n 1)" 'moved original'
same_behaviour root/b out/b
[ -e "out.state/$(report out '.images[1].blamed[0].log')" ] || fail "the failure's log is not kept"
expect_valid report out.report.json

# No function is to blame if the check objects to any change at all.
cp root/c pristine
submit 1 out 'check: "root/a && cmp root/c pristine"'
expect_image out c '.status == "failed" and (.reason | test("check command 1"))'
expect_equal "$(listing out)" 'a b'

# The same goes for training.
submit 0 trained 'mode: "optimize", images: "a", train: "root/a strict"'
expect_image trained a '.status == "rewritten" and .blamed[0].name == "sensitive"'
trained/a strict >/dev/null
