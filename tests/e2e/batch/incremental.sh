#!/bin/bash
# A rerun redoes only what changed, repairs damage, and removes what no longer applies.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

sample root/a 1
sample root/sub/b 2
ln -s b root/sub/link
expect_cached() { expect_equal "$(report out '[.images[].cached] | @text')" "$1" "which are cached"; }
submit 0 out ''
expect_cached '[false,false]'
cp -a out first
identity=$(stat -c '%i %y' out/a)
submit 0 out '' --launcher false
expect_cached '[true,true]'
expect_equal "$(stat -c '%i %y' out/a)" "$identity" "the untouched output"

rm out/a out/sub/link
submit 0 out '' --launcher false
diff -r first out

# Damage anywhere in an entry is noticed.
for place in 3 60 -40 -1; do
  for entry in out.state/cache/*; do
    /usr/bin/python3 -Sc 'import sys; d = bytearray(open(sys.argv[1], "rb").read()); d[int(sys.argv[2])] ^= 1; open(sys.argv[1], "wb").write(d)' "$entry" $place
  done
  rm -r out
  submit 0 out ''
  expect_cached '[false,false]'
  diff -r first out
done

submit 0 out 'overrides: [{images: "a", options: {reorder_blocks: false}}]'
expect_cached '[false,true]'
sample root/a 3
submit 0 out ''
expect_cached '[false,true]'
same_behaviour root/a out/a

echo mine >out/notes
rm root/sub/link
submit 0 out ''
expect_equal "$(listing out)" 'a notes sub sub/b'
submit 0 out 'overrides: [{images: "sub", exclude: true}]'
expect_text stdout 'removed 1 earlier output'
expect_equal "$(listing out)" 'a notes'

# The cap drops the entries that have gone unused for longest.
for name in 0 1 2; do
  old=out.state/cache/$(printf %032d $name)
  printf BFCACHE1 >"$old"
  truncate -s 400K "$old"
  touch -d "$((9 - name)) days ago" "$old"
done
submit 0 out 'cache_megabytes: 1'
expect_equal "$(find out.state/cache -size 400k -printf '%f\n' | sort | cut -c32 | xargs)" '1 2'
submit 0 out 'cache_megabytes: 0'
expect_cached '[false,false]'
