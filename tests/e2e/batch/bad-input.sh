#!/bin/bash
# Each odd file gets a clear result, and the rest of the batch completes.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

sample root/good
odd_names=('with space' $'new\nline' $'bad\xff\xfe' $'escape\e[2J' '-dash' 'ünï')
for name in "${odd_names[@]}"; do cp root/good "root/$name"; done
head -c 3000 root/good >root/cut
head -c 20 root/good >root/stub
cp root/good root/foreign
printf '\1' | dd of=root/foreign bs=1 seek=4 conv=notrunc status=none
: >root/empty
echo text >root/text
mkfifo root/fifo
ln -s loop root/loop
ln -s nowhere root/dangling
mkdir root/closed
cp root/good root/secret
chmod 0 root/secret root/closed
chmod 777 root
drop_privileges

submit 1 out ''
expect_report out '.summary == {rewritten: 7, unchanged: 0, refused: 1, failed: 4}'
for name in good "${odd_names[@]}"; do same_behaviour root/good "out/$name"; done
expect_image out secret '.reason | test("Permission denied")'
expect_image out closed '.reason | test("cannot read the folder")'
expect_image out cut '.status == "failed"'
expect_image out foreign '.status == "refused" and (.reason | test("32-bit"))'
expect_image out 'bad\\xff\\xfe' '.path_hex == "626164fffe"'
expect_image out 'new\nline' '.status == "rewritten"'
! grep -q $'[\e\xff]' stdout stderr || fail "a name reached the terminal raw"

submit 1 named 'images: ["good", "empty", "text", "fifo", "loop", "dangling", "absent", "good/below"]'
expect_report named '.summary.rewritten == 1 and .summary.failed == 7'
expect_image named fifo '.reason == "not a regular file"'
expect_image named loop '.reason | test("Too many levels")'
expect_image named text '.reason | test("not an ELF")'

# An output inside the input tree is not an input the next time.
for _ in first second; do
  submit 1 inside 'output: "root/out", report: "inside.report.json"'
  expect_equal "$(steady_report inside)" "$(steady_report out)"
done
submit 2 inside 'images: "out/good", output: "root/out", report: "inside.report.json"'
expect_text stderr 'a folder that this batch writes to'
