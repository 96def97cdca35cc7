#!/bin/bash
# A file that a command is told to write replaces only one of its own kind.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

sample root/program
sample root/out/program 1
before=$(cksum root/program root/out/program)
submit 2 out 'images: ["program", "out/program"], output: "root/out"'
expect_text stderr 'out/program: it lies in a folder that this batch writes to'
submit 2 out 'report: "root/program"'
expect_text stderr 'root/program is in the way'
submit 2 out 'report: "out/program"'
expect_text stderr 'is where an output goes'
submit 2 out 'report: "out"'
submit 2 out 'state: "state", cache: "state/written/cache"'
expect_equal "$(cksum root/program root/out/program) $(echo out*)" "$before out.json" "what the rejected runs leave"
rm -r root/out

rewrite root counting instrument
mkdir counts
BFARM_PROFILE_DIR=$PWD/counts counting/program >/dev/null
submit 0 out ''

# guarded STATUS FILE COMMAND...: the command writes FILE, again and again, but spares the user's.
guarded() {
  rm -f "$2"
  echo precious >"$2"
  expect_status "$1" "${@:3}"
  expect_text stderr "$2 is in the way"
  expect_equal "$(cat "$2")" precious "$2"
  rm "$2"
  expect_status 0 "${@:3}"
  expect_status 0 "${@:3}"
}
guarded 2 out.report.json "$BFARM" submit out.json
guarded 2 out.report.part-1-of-2.json "$BFARM" submit out.json --part 1/2
expect_status 0 "$BFARM" submit out.json --part 2/2
guarded 2 out.report.json "$BFARM" merge-reports out.json --parts 2
guarded 1 page.html "$BFARM" report out.report.json --html page.html
guarded 1 all.profile "$BFARM" profile merge counts -o all.profile
for format in fdata pre-aggregated bfarm; do
  guarded 1 converted "$BFARM" profile convert counts --image root/program --to $format -o converted
done
expect_status 0 "$BFARM" profile merge all.profile counts -o all.profile
expect_status 1 "$BFARM" profile convert all.profile --image root/program -o all.profile
ln -s root/program link
expect_status 1 "$BFARM" report out.report.json --html link
expect_status 1 "$BFARM" profile merge counts -o link
echo note >>out.report.json
submit 2 out ''

mkdir service
echo precious | tee metrics >service/lock
expect_status 1 timeout 60 "$BFARM" serve --state service
rm service/lock
"$BFARM" serve --state service --metrics-file metrics 2>log &
at_exit "kill $!; wait $!"
await grep -q 'metrics is in the way' log
expect_equal "$(cat metrics)" precious
