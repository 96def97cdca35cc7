#!/bin/bash
# Links inside the output are never followed.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

sample root/bin/program
cp root/bin/program root/top
mkdir out outside
echo precious >outside/file
ln -s ../outside out/bin
ln -s ../outside/file out/top
submit 1 out ''
expect_image out bin/program '.status == "failed" and (.reason | test("bin is a file or link"))'
expect_image out top '.status == "failed" and (.reason | test("top is in the way"))'

# Nor when an earlier output is removed.
rm out/bin out/top
submit 0 out ''
rm -r out/bin root/bin
ln -s ../outside out/bin
echo precious >outside/program
submit 0 out ''
expect_equal "$(cat outside/* | xargs)" 'precious precious'
