#!/bin/bash
# Parts and their merge end as a single run does.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

need_machine 'mount namespaces'
# in_parts STATUS [MEMBERS]: with the status of the merge.
in_parts() {
  manifest root out shuffle 0 "${2:-}"
  for part in 1 2; do "$BFARM" submit out.json --part $part/2 >/dev/null 2>&1 || true; done
  expect_status "$1" "$BFARM" merge-reports out.json --parts 2
}
out_of_date() {
  expect_status 1 "$BFARM" merge-reports out.json --parts 2
  expect_text stderr "$1"
}

# Some of these names fall into another part than the one before.
sample root/keep 1
sample root/libx.0 2
for version in 1 2 3 4; do
  ln -sfn libx.$((version - 1)) root/libx
  in_parts 0
  mv root/libx.$((version - 1)) root/libx.$version
  ln -sfn libx.$version root/libx
  in_parts 0 'overrides: [{images: "libx.*", exclude: true}]'
  expect_equal "$(listing out)" keep
done

in_parts 0
expect_status 0 "$BFARM" merge-reports out.json --parts 2
sample root/new 3
out_of_date 'its images have changed'
in_parts 0
rm out/keep
out_of_date 'the output keep is gone'
in_parts 0
mv root away
mkdir root
in_parts 2
rmdir root
mv away root
out_of_date 'a part has not finished'

# So too with a single part, which also writes the whole report.
expect_status 0 "$BFARM" submit out.json --part 1/1
expect_report out '.summary.rewritten == 3 and .part == null'
expect_status 0 "$BFARM" merge-reports out.json --parts 1
sample root/new 4
expect_status 1 "$BFARM" merge-reports out.json --parts 1

# same_as_whole STATUS MEMBERS
same_as_whole() {
  in_parts "$1" "$2"
  submit "$1" whole "$2"
  diff -r whole out
  expect_equal "$(steady_report out)" "$(steady_report whole)" "the report with $2"
}
compile other/stranger <<<'int main(void) { return 0; }'
rewrite root counting instrument
rewrite other strange instrument
mkdir counts wrong
BFARM_PROFILE_DIR=$PWD/counts counting/keep >/dev/null
BFARM_PROFILE_DIR=$PWD/wrong strange/stranger
same_as_whole 0 'check: "root/keep"'
same_as_whole 0 'mode: "optimize", profiles: ["counts", "wrong"]'
expect_report out '.warnings | any(test("the profile wrong/.* matches no image"))'
BFARM_PROFILE_DIR=$PWD/counts counting/new >/dev/null
out_of_date 'the profiles have changed'
same_as_whole 2 'mode: "optimize", profiles: "wrong"'
expect_equal "$(listing out)" keep
echo root/keep >train.sh
same_as_whole 0 'mode: "optimize", train: "sh train.sh"'
echo root/new >train.sh
if machine_has ptrace 'what training read'; then out_of_date 'train.sh, which training read, has changed'; fi
in_parts 1 'mode: "optimize", train: "true"'
expect_text stderr 'ran none of the images'
expect_equal "$(listing out)" keep

# Programs go on counting while the parts run, and a log grows beside the counts.
manifest root out optimize 0 'profiles: "counts"'
for part in 1 2; do
  expect_status 0 "$BFARM" submit out.json --part $part/2
  BFARM_PROFILE_DIR=$PWD/counts counting/keep >>counts/log
  touch counts/keep-*
done
expect_status 0 "$BFARM" merge-reports out.json --parts 2
out_of_date 'the profiles have changed'

# A part waits for a whole run and for a part of another division, and they wait for it.
manifest root out shuffle 0 'check: "echo >>checking; until [ -e go ]; do sleep 0.01; done"'
for pair in '1/1 1/2' '1/2 1/1' '1/2 2/3' '1/2 1/2'; do
  rm -f go checking
  "$BFARM" submit out.json --part "${pair% *}" >first.log 2>&1 &
  await test -e checking
  "$BFARM" submit out.json --part "${pair#* }" >second.log 2>&1 &
  await grep -q 'waiting for another run' second.log
  touch go
  wait
  rm second.log
done
rm go checking
for part in 1 2; do "$BFARM" submit out.json --part $part/2 >$part.log 2>&1 & done
both_are_checking() { [ -e checking ] && [ "$(wc -l <checking)" = 2 ]; }
await both_are_checking
touch go
wait
