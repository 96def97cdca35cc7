#!/bin/bash
# A batch, its merge and `bfarm report` all say how the night went and what to do, in the same words.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/html/common.bash
. "$HERE/common.bash"
export TZ=UTC

briefing() { awk '/^The run of/ { on = 1 } /^$|^[0-9]+ images: / { on = 0 } on' "$1"; }
row() { jq -r --arg path "$1" ".images[] | select(.path == \$path) | $2" night2.json; }

started=$(date +%s)
play_nights
/usr/bin/python3 "$TESTS/e2e/batch/validate.py" "$REPOSITORY/schemas/report.schema.json" night2.json
(($(jq .timings.started night1.json) >= started)) || fail "the report has the wrong date"
"$BFARM" report night2.json --since night1.json >told
expect_equal "$(briefing told)" "$(briefing night2.out)" "what bfarm report says"

share=$(jq '[.images[].figures.rewritten_weight // 0] | add / 131072 / 10 | round / 10' night2.json)
expect_equal "$(head -n 1 told)" "The run of $(date -d "@$(jq .timings.started night2.json)" '+%F %R') UTC \
failed on 2 files (tar, wc) and optimized $(printf %.1f "$share")% of the CPU time that the profiles sampled."
expect_equal "$(briefing told | awk '/^ {2,7}[0-9-]/ { printf "%s ", $1 }')" '30.0% 20.0% 10.0% 8.5% 2.0% 1.5% - ' "the stakes"
expect_text told '/opt/shop/server'
expect_text told 'empty.profile'
expect_text told '5.0%  in the kernel'
expect_text told '2.9%  Not seen running: usr/bin/grep'
expect_text told '2.0%  Fails for another reason: usr/bin/tar'
expect_text told 'Next: Nothing, unless it matters to you'

# Thin profiles are in the report for all files, and in the terminal for those that matter.
expect_equal "$(row usr/bin/cat '.warning_codes[0]')" thin-profile
expect_equal "$(grep -o 'usr/.*: thin profile' night2.err)" 'usr/lib/libsqlite3.so.0: thin profile'
expect_equal "$(row usr/bin/anonymous10 '[.reason_code, .profile, .reason] | @text')" \
  '["no-profile",null,"no profile covers it"]'
expect_equal "$(row usr/lib/libstdc++.so.6 '[.status, .reason_code, .functions.rewritten] | @text')" '["rewritten","no-hot-function",0]'
expect_equal "$(jq '[.images[] | select(.symbol_index) | .path | test("/ld-")] | @text' -r night2.json)" '[true]'

# Each part sees the other's files outside itself. The merge does not.
for part in 1 2; do
  "$BFARM" submit out.json -j 2 --part $part/2 >part.out 2>&1 || [ $? = 1 ]
  expect_text part.out "Part $part of 2, run on "
  ! grep 'not in the batch' part.out || fail "a part misses the files of another"
done
expect_status 1 "$BFARM" merge-reports --parts 2 out.json
expect_equal "$(briefing stdout | sed 's/^.* UTC//')" "$(briefing told | sed 's/^.* UTC//')" "what the merge says"

jq '.images[0].path = "new" | .images[0].figures = {size_before: 102400, size_after: 406528}' night2.json >grown.json
"$BFARM" report grown.json --since night2.json >grown
expect_text grown 'Grew: new: size +297%, to 397 KiB; new in the batch'

# The same build in several places counts once.
jq '.images += [.images[] | select(.path == "usr/bin/gawk") | .path = "zz/gawk"]' night2.json >twice.json
"$BFARM" report twice.json >twice
expect_equal "$(head -n 1 twice | sed 's/^.* UTC//')" "$(head -n 1 told | sed 's/^.* UTC//')"

"$BFARM" report "$HERE/released.json" --since night2.json >told
expect_text told "This undated run failed on 1 file (cut-tar) and optimized 22.7% of the time that was recorded in the batch's own files."
expect_text told '6.7%  The profile is thin'
"$BFARM" report night2.json --since "$HERE/released.json" >told
expect_text told 'No longer in the batch: usr/bin/node'
