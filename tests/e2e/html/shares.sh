#!/bin/bash
# The first sentence and the things to do hold for faded, weighted and folded uploads, and for odd batches.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

upload() { python3 "$HERE/upload.py" "$@"; }

# expect_outside SHARE PROFILES
expect_outside() {
  rewrite root out optimize 0 "profiles: $2"
  "$BFARM" report out.report.json >told
  expect_text told " $1  in the kernel or in code made at run time"
}

mkdir -p root/bin uploads
cp /usr/bin/sed root/bin
today=1700000000
upload new.data $today /bin/sed:100
upload old.data $((today - 3 * 7 * 86400)) /bin/sed:80 :720
upload kernel.data 0 :400

# Samples in no file fade and are weighed with the rest: 90 of 200, and not 720 of 900.
expect_outside 45.0% '["new.data", "old.data"]'
expect_report out '.images[0] | .profile.samples == 180 and (.warnings[0] | test("its 180 samples"))'
expect_outside 50.0% '["new.data", "kernel.data:0.25"]'
for name in new old; do
  "$BFARM" profile merge --root root -o uploads/$name.profile $name.data
done
"$BFARM" profile fold --keep 0 uploads
expect_equal "$(ls uploads)" folded.profile
expect_outside 45.0% '["uploads"]'

# A file under /dev/shm is a file. One that is damaged is known by the end of its path.
mkdir -p root/dev/shm root/system/usr/bin
cp /usr/bin/grep root/dev/shm
head -c 30000 /usr/bin/tar >root/system/usr/bin/tar
upload odd.data 0 /dev/shm/grep:300 /usr/bin/tar:100
manifest root out optimize 0 'profiles: ["odd.data"]'
expect_status 1 "$BFARM" submit out.json
expect_text stdout 'failed on 1 file (tar) and optimized 75.0% of'
expect_text stdout '25.0%  Failed, since it is damaged'
rm -r root/dev root/system

# A hot build is something to do, however many files share its time.
cp /usr/bin/wc root/bin
echo signature >>root/bin/wc
upload refused.data 0 /bin/sed:900 /bin/wc:100
rewrite root out optimize 0 'profiles: ["refused.data"]'
jq '.images += [range(199) as $i | .images[1] | .path += "\($i)"]' out.report.json >copies.json
"$BFARM" report copies.json >told
expect_text told 'What to do'
expect_text told 'and 197 more'

# Counts cannot see a refused file, so it may be the hottest of all.
# shellcheck disable=SC2016 # The command's shell expands it.
rewrite root trained optimize 0 'train: ["seq 50000 | $BFARM_ROOT/bin/sed s/1/2/ | $BFARM_ROOT/bin/wc"]'
expect_text trained.log '-  Refused, since its bytes must not change'

# A stop is told once, and is no file's failure.
manifest root out optimize 0 'profiles: ["refused.data"], check: ["false"]'
expect_status 1 "$BFARM" submit out.json
grep -qE '^The run of [-0-9]+ [0-9:]+ \S+ stopped before' stdout || fail "a file is blamed: $(cat stdout)"
expect_text stdout '90.0%  The run stopped'
expect_text stdout '    nothing was published: check command 1 (false) exited with 1'

jq '.measurements = [{command: "work", ratio: 0.9, low: 0.88, high: 0.92, rounds: 9} + {part: (1, 2)}]' \
  trained.report.json >parts.json
"$BFARM" report parts.json >told
expect_text told 'measured 10.0% less CPU time in 2 of 2 races.'

jq '.images[0].figures += {taken_branches_before: 1000, taken_branches_after: 999}' trained.report.json >flat.json
"$BFARM" report flat.json --since trained.report.json >told
grep -qE 'taken branches from -[0-9]+% to \+0%' told || fail "a change of nothing has a minus: $(cat told)"
