#!/bin/bash
# A failure keeps the outputs of unchanged inputs, and no others.
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "$0")/../packages/common.bash"

need_machine 'mount namespaces' 'extended attributes'
sample root/steady 1
ln -s steady root/link
salt=1

# fails_with STATUS COMMAND...: of two outputs and a link, only one output is good by then.
fails_with() {
  sample root/upgraded $((++salt))
  ln -sfn steady root/link
  submit 0 out ''
  cp out/steady good
  sample root/upgraded $((++salt))
  ln -sfn upgraded root/link
  "${@:2}" "$1"
  expect_equal "$(listing out)" steady "the output after ${*:2}"
  cmp good out/steady
}
full_disk() (ulimit -f 10 && submit "$1" out 'seed: 1')
no_workers() { submit "$1" out 'seed: 1' --launcher false; }
failing_check() { submit "$1" out 'seed: 1, check: "false"'; }
no_profiles() { submit "$1" out 'mode: "optimize", profiles: "absent"'; }
fails_with 1 full_disk
fails_with 1 no_workers
fails_with 1 failing_check
fails_with 2 no_profiles

submit 0 out ''
for limit in {12..24}; do
  (ulimit -n "$limit" && "$BFARM" submit out.json) >log 2>&1 || true
  expect_equal "$(listing out)" 'link steady upgraded' "the output under ulimit -n $limit"
done

# Extended attributes are part of an input: they may grant it rights.
setfattr -n user.rights -v all root/upgraded
submit 0 out ''
setfattr -x user.rights root/upgraded
no_workers 1
expect_equal "$(listing out)" steady "the output after an attribute has gone"

# An input lives on under its other hard links.
ln root/steady root/first
submit 0 out ''
rm root/first
for _ in first second; do no_workers 1; done
expect_equal "$(listing out)" 'link steady upgraded' "the output after a name has gone"

# A snapshot of the inputs, made as the first worker starts, changes none of them.
install -D root/steady tools/one
sample tools/two 9
package tools gzip
submit 0 out 'seed: 2' -j1 --launcher 'cp -al root snapshot; env'
[ root/steady -ef snapshot/steady ]

# Nor does a package give way to one that lacks a rewritten file. The cache has only the other.
cp out/tools_*.deb good
submit 1 out 'seed: 2, overrides: [{images: "two", options: {reorder_blocks: false}}]' --launcher false
expect_text stderr 'its earlier output stays'
cmp good out/tools_*.deb
rm root/tools_*.deb

# An output that fails a check is no good output.
cp root/steady original
submit 1 out 'check: "cmp root/steady original"'
expect_equal "$(listing out)" 'link upgraded'

drop_privileges
sample root/sub/program
submit 0 user ''
chmod 0 root/sub root/steady
submit 1 user ''
expect_equal "$(listing user)" 'link sub sub/program upgraded' "the output with a closed folder and a new mode"
