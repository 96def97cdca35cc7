#!/bin/bash
# Outputs keep owner, mode and attributes, or lose the privileges that go with the owner.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

need_machine root 'extended attributes'
need setcap
sample root/sealed/private/program
chown -R 1234:5678 root/sealed/private
chmod 6755 root/sealed/private/program
setfattr -n user.origin -v here root/sealed/private/program
setcap cap_net_raw+p root/sealed/private/program
chmod 2715 root/sealed/private
chmod 555 root/sealed

describe() { (cd "$1" && stat -c '%n %a %u %g' sealed sealed/private sealed/private/program && getfattr -dm - sealed/private/program); }
before=$(describe root && cksum root/sealed/private/program)
submit 0 out ''
expect_equal "$(describe out)" "$(describe root)"
expect_equal "$(describe root && cksum root/sealed/private/program)" "$before" "the input"

# With the state on another file system, publishing copies.
elsewhere=$(mktemp -d -p /dev/shm)
at_exit "rm -rf $elsewhere"
submit 0 across "output: \"across\", state: \"$elsewhere\""
cmp out/sealed/private/program across/sealed/private/program
expect_equal "$(describe across | grep -v '^user\.')" "$(describe root | grep -v '^user\.')"

chmod 6775 root/sealed/private/program
submit 0 out ''
expect_equal "$(describe out)" "$(describe root)" "the output after a chmod"

drop_privileges
for seed in 1 2; do
  submit 0 user "seed: $seed"
  expect_equal "$(stat -c %a user/sealed user/sealed/private/program | xargs)" '555 775'
  expect_equal "$(getcap user/sealed/private/program)" '' "the capabilities"
  expect_image user sealed/private/program '.warnings | any(test("set-id"))'
done
