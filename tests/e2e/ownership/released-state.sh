#!/bin/bash
# An output and a state folder as release 0.1.0 left them go on working.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

need_machine 'mount namespaces'
sample root/program
ln root/program root/second
ln -s program root/link
rewrite root made shuffle 7

# A receipt of version 1 for the output, with its two further names, and what training left.
release() {
  local receipts=out.state/written/7e6f67f1ef53b790a9f64254c02fc41a size
  rm -rf out out.state
  cp -a made out
  touch -d "@${1:-1.000000001}" out/program
  mkdir -p $receipts out.state/logs
  touch $receipts/lock
  size=$(stat -c %s out/program | xargs printf %08x | sed 's/../\\x&/g')
  printf '\x93\x01\xc4\x07program\x93\x94\x00\xc4\x07program\xce%b\xce\x3b\x9a\xca\x01%b%b' "$size" \
    '\x94\x00\xc4\x06second\x00\x00' '\x94\x00\xc4\x04link\x00\x00' >"$receipts/$(printf %032d 0)"
  echo old | tee out.state/logs/train-{1,2}.log >out.state/trained.profile
  echo 'bfarm training stamp 1' >out.state/trained.stamp
}

release
submit 0 out 'mode: "optimize", train: "root/program"'
expect_equal "$(listing out), $(listing out.state/logs)" 'link program second, train-1.log'
! cmp -s made/program out/second || fail "the old output stays"

release
submit 1 out '' --launcher false
diff -r made out
sample root/program 1
submit 1 out '' --launcher false
expect_equal "$(listing out)" second "what is left when only one name has a new file"

# tar keeps only whole seconds.
release 1
submit 0 out ''
release 2
submit 1 out ''
expect_text stderr 'is in the way'

release
ln -sfn /mine out/link
rm out/second
echo mine >out/second
submit 0 out 'overrides: [{images: "*", exclude: true}]'
expect_equal "$(listing out)" 'link second'
