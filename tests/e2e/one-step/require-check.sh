#!/bin/bash
# With require_check, an image that no check ran gets no output, and stays as it was in its package.
# shellcheck source=tests/e2e/packages/common.bash
. "$(dirname "$0")/../packages/common.bash"
need_machine 'mount namespaces'

sample root/idle
sample tools/usr/bin/bfarm-run 1
sample tools/usr/bin/bfarm-idle 2
package tools none
check='check: "bfarm-run && stat -c %s root/idle /usr/bin/bfarm-idle >sizes"'
submit 0 out "$check"
expect_image out idle '.checked == false'

submit 0 out "$check, require_check: true"
for path in idle tools_1.0-1_all.deb/usr/bin/bfarm-idle; do
  expect_image out "$path" '.status == "unchanged" and (.reason | test("no check ran it"))'
done
[ ! -e out/idle ] || fail "the earlier output stays"
expect_equal "$(cat sizes)" "$(stat -c %s root/idle tools/usr/bin/bfarm-idle)" 'what the last check saw'
dpkg-deb -x out/tools_*.deb unpacked
cmp {tools,unpacked}/usr/bin/bfarm-idle
same_behaviour {tools,unpacked}/usr/bin/bfarm-run

submit 2 out 'require_check: true'
expect_text stderr '"require_check" would withhold everything'
