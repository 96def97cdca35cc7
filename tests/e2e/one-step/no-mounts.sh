#!/bin/bash
# Where bfarm may not mount, as in a default Docker container, commands see variants all the same.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"
need_machine ptrace
unset INVOCATION_ID # It would make this a service, with another remedy.

compile root/opt/lib/libsum.so -shared -fPIC <<<'
  int sum(int n) { int all = 0; for (int i = 0; i < n; i++) all += i % 3 ? i : 1; return all; }'
# shellcheck disable=SC2016 # For the loader.
compile root/opt/bin/server -pthread -Lroot/opt/lib -lsum '-Wl,-rpath,$ORIGIN/../lib' <"$HERE/server.c"
sample root/opt/bin/static 0 -static
small_root root cat cmp ls mkdir mv readlink rm setpriv
cp -r root/opt originals
cat >work <<'END'
set -ex
cd "$BFARM_ROOT/opt"
here=$(pwd -P)
$AS bin/server "$1" >"$1.out"
test "$(cat "$1.out")" = "server $here/bin/server 333001"
bin/static >/dev/stdout
if cmp bin/static "$OLDPWD/originals/bin/static"; then exit 1; fi
if echo spoiled >bin/static || rm -f bin/server || mv "$1.out" lib/libsum.so; then exit 1; fi
test "$(readlink /proc/self/cwd)" = "$here"
mkdir -p "$1.folder/deep/"
rm -r "$1.folder" "$1"
END
mkdir -m 777 sockets root/sockets
mkdir -m 700 closed
export AS=

# exercise OUTPUT SOCKET [MEMBERS]
exercise() {
  submit 0 "$1" "mode: \"optimize\", images: \"opt\", train: \"sh work $2\", check: \"sh work $2\" ${3:-}"
  grep -q 'under ptrace' stdout stderr || fail "the commands were not diverted"
  expect_report "$1" '[.images[] | select(.status == "rewritten" and .checked)] | length == 3'
  diff -r originals root/opt
}
plain=$BFARM
confine d
! machine_has root 'a server that changes its user' || AS='setpriv --reuid=65534 --regid=65534 --clear-groups'
exercise out "$SCRATCH/sockets/out" ', state: "closed/state"'
exercise own /sockets/own ', chroot: true'
expect_text root/sockets/own.out 333001
AS=

# From a closed state folder on another file system, a variant is copied even to be looked at.
elsewhere=$(mktemp -d /dev/shm/bfarm-test.XXXXXX)
manifest root looked shuffle 0 "images: \"opt/bin\", state: \"$elsewhere\", check: \"ls -l root/opt/bin && root/opt/bin/static\""
"$BFARM" submit looked.json &>looked.log || true
rm -r "$elsewhere"
expect_report looked '[.images[] | select(.checked) | .path] == ["opt/bin/static"]'

submit 0 raced 'images: "opt/bin/static", measure: "root/opt/bin/static", measure_seconds: 0'
expect_report raced '.measurements[0].outputs == 1 or .images[0].held_back'

submit 1 debugger 'images: "opt/bin/static", check: "strace -o /dev/null root/opt/bin/static"'
expect_text stderr 'a command that uses ptrace failed'
expect_text stderr '--cap-add SYS_ADMIN'

# A kill leaves the originals as they were, and no command running.
manifest root killed shuffle 0 'images: "opt/bin/static", check: "echo $$ >pid; exec sleep 100"'
"$BFARM" submit killed.json &>killed.log &
await test -s pid
kill -KILL $!
await is_gone "$(cat pid)"
diff -r originals root/opt

confine p
ASAN_OPTIONS=detect_leaks=0 submit 1 hopeless 'images: "opt/bin/static", check: "true"'
expect_text stderr 'commands need mounts or ptrace'
expect_text stderr '--cap-add SYS_ADMIN'

# As under Ubuntu's AppArmor: a user namespace, but no mounts in it.
BFARM=$plain
drop_privileges
confine m
exercise user "$SCRATCH/sockets/user"
