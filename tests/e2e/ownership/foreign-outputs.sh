#!/bin/bash
# In the output, only what bfarm wrote and nobody changed is replaced or removed.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

sample root/bin/a 1
sample root/bin/b 2
ln -s b root/bin/link
mkdir -p out/bin
for name in b link; do
  echo mine >out/bin/$name
  submit 1 out ''
  expect_text stderr "out/bin/$name is in the way, and bfarm has no record"
  expect_equal "$(listing out) $(cat out/bin/$name)" "bin bin/a bin/$name mine"
  rm out/bin/$name
done

# An equal link of the user's serves, and stays theirs.
ln -s b out/bin/link
submit 0 out ''
submit 0 out 'images: "bin/a"'
expect_equal "$(listing out)" 'bin bin/a bin/link'
rm out/bin/link

# An edit is noticed even if it keeps the size and the time. A new time alone is no edit.
submit 0 out ''
cp -p out/bin/a before
printf edit | dd of=out/bin/a bs=1 seek=100 conv=notrunc status=none
touch -r before out/bin/a
cp out/bin/a edited
touch out/bin/b
submit 1 out 'seed: 1'
expect_image out bin/a '.reason | test("has changed since bfarm wrote it")'
expect_image out bin/b '.status == "rewritten"'
cmp edited out/bin/a
rm out/bin/a
submit 0 out ''
echo mine >>out/bin/b
ln -sfn a out/bin/link
submit 0 out 'images: "bin/a"'
expect_text stderr 'out/bin/b no longer applies, but stays'
expect_equal "$(listing out)" 'bin bin/a bin/b bin/link'

# Without its state, bfarm takes back the outputs that it would write again anyway.
rm out/bin/b out/bin/link
submit 0 out ''
rm -r out.state
submit 0 out ''
submit 0 out 'images: "bin/a"'
expect_equal "$(listing out)" 'bin bin/a'

# A folder of the user's keeps its mode, and stays when it is empty.
sample root/private/program
mkdir -m 700 out/private
submit 0 out 'images: ["bin/a", "private"]'
submit 0 out 'images: "bin/a"'
expect_equal "$(stat -c %a out/private)" 700
rmdir out/private

# A program becomes a folder, and a program again.
mv root/bin/a program
install -D program root/bin/a/deep/er
submit 0 out 'images: "bin/a"'
expect_equal "$(listing out)" 'bin bin/a bin/a/deep bin/a/deep/er'
rm -r root/bin/a
mv program root/bin/a
echo mine >out/bin/a/notes
submit 1 out 'images: "bin/a"'
expect_text stderr 'out/bin/a is a folder where a file is needed'
rm -r out/bin/a
submit 0 out 'images: "bin/a"'
same_behaviour root/bin/a out/bin/a
