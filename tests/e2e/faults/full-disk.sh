#!/bin/bash
# A disk that fills up, at one point or another, fails images with that reason and spoils none.
if [ -z "${HAS_OWN_MOUNTS:-}" ] && unshare -Urm true 2>/dev/null; then
  HAS_OWN_MOUNTS=1 exec unshare -Urm "$0"
fi
# shellcheck source=tests/e2e/faults/common.bash
. "$(dirname "$0")/common.bash"
[ -n "${HAS_OWN_MOUNTS:-}" ] || skip "this machine lacks user namespaces"

mkdir disk
mount -t tmpfs none disk
at_exit "cd /; umount $SCRATCH/disk"
cp -r root expected out.json disk
cd disk
used=$(df -k --output=used . | tail -n 1)
for room in ${ROOMS:-16 64 200 400}; do
  mount -o "remount,size=$((used + room))k" "$PWD"
  status=0
  "$BFARM" submit out.json -j1 >../log 2>&1 || status=$?
  expect_equal $status 1 "the status with $room KB free"
  expect_text ../log 'No space left on device'
  mount -o remount,size=64m "$PWD"
  expect_recovery
  rm stdout stderr
done

# A program that has no room for its counts must not pass for one that training did not run.
cp /bin/bash root/shell
train='root/small; root/shell -c :'
submit 0 out "mode: \"optimize\", options: {widen_filters: false}, train: \"$train\""
submit 1 out "mode: \"optimize\", options: {widen_filters: false}, train: \"cat /dev/zero >filler; truncate -s -64K filler; $train\""
expect_text stderr 'too full for the counts'
expect_equal "$(listing out)" 'other shell small'
