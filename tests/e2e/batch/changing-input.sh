#!/bin/bash
# An input that changes mid-run fails alone, and is not cached.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

sample pristine
sample root/steady 1
cp pristine root/victim
# The larger image starts first, and starting the first worker changes it.
cp "$(tool gcc -print-file-name=libgcc_s.so.1)" large
for change in 'truncate -s 100' 'dd if=/dev/zero conv=notrunc status=none seek=1 count=200 of=' rm; do
  cp large root/victim
  rm -rf out.state changed
  [[ $change = *= ]] || change+=' '
  submit 1 out '' -j1 --memory 1 --launcher "mkdir changed 2>/dev/null && ${change}root/victim; env"
  expect_image out victim '.status == "failed" and (.reason | test("changed while"))'
  expect_equal "$(listing out)" steady
  expect_equal "$(find out.state/cache -type f | wc -l)" 1 "the number of cache entries"
done
same_behaviour root/steady out/steady
