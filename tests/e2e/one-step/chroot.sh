#!/bin/bash
# With chroot, commands see the root as /, and it needs no mount points of its own.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

need_machine 'mount namespaces'
sample root/usr/bin/program
cp /bin/dash root/usr/bin/sh
ln -s usr/bin root/bin
for library in $(ldd root/usr/bin/* | grep -o '[[:space:]]/[^ ]*'); do install -D "$library" "root$library"; done
echo input >beside-manifest
before=$(listing root)
# shellcheck disable=SC2016 # For the commands.
members='mode: "optimize", images: "usr/bin/program", chroot: true,
  train: "/bin/program moved >/dev/null && test -e /proc/self -a -e beside-manifest -a ! -e /etc",
  check: "test $BFARM_ROOT = / && /usr/bin/program moved"'
exercise() {
  submit 0 "$1" "$members"
  expect_text "$1.state/logs/check-1.log" moved
  expect_image "$1" usr/bin/program .checked
  expect_equal "$(listing root)" "$before" "the root"
}
exercise out
if machine_has root 'both as root and as a user' && machine_has 'user namespaces' 'as a user'; then
  drop_privileges
  exercise user
fi
rm root/usr/bin/sh
submit 1 shell-less "$members"
expect_text stderr 'cannot run /bin/sh inside "root"'
