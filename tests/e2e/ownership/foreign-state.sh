#!/bin/bash
# The state and the cache may be folders of the user's own.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

need_machine 'mount namespaces'
sample root/program
foreign=(work/thesis/text work/run-1/lock work/run-0123456789abcdef/notes draft-proposal draft-0123456789abcdef
  d41d8cd98f00b204e9800998ecf8427e passed-over logs/training.txt logs/train-2.log logs/check-list.log trained.stamp)
for name in "${foreign[@]}"; do
  install -D /dev/stdin "mine/$name" <<<precious
  touch -d '2 days ago' "mine/$name"
done
members='mode: "optimize", train: "root/program", check: "root/program", state: "mine", cache: "mine"'
submit 0 out "$members"
submit 0 out "$members, cache_megabytes: 0" --retrain
for name in "${foreign[@]}"; do expect_equal "$(cat "mine/$name")" precious "$name"; done
expect_equal "$(listing mine/work/thesis) $(find mine -maxdepth 1 -name "$(printf '?%.0s' {1..32})" | wc -l)" 'text 1'

for name in logs/train-1.log logs/check-1.log trained.profile; do
  echo precious >>mine/$name
  submit 1 out "$members" --retrain
  expect_text stderr "mine/$name is in the way"
  expect_text mine/$name precious
  rm mine/$name
done
: >mine/logs/check-1.log
submit 0 out "$members"
same_behaviour root/program out/program
