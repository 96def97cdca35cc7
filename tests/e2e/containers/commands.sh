#!/bin/bash
# Commands run inside an image, with its settings, and each run starts from the image afresh.
# shellcheck source=tests/e2e/containers/common.bash
. "$(dirname "$0")/common.bash"
need aarch64-linux-gnu-gcc setpriv
need_machine 'mount namespaces'

sample app
sample other 1
sample root/loose 2
ARCH=aarch64 sample foreign
./app >app.expected
mkdir system
chmod 755 .
for file in /bin/sh /bin/mv /bin/rm /bin/sleep /usr/bin/id $(ldd /bin/sh /bin/mv /usr/bin/id | grep -o '/[^ ]*\.so[^ ]*' | sort -u); do
  install -D "$file" "system$file"
done
images <<'END'
base = tree('system')
app = tar(folder('opt'), entry('opt/app', read('app')), hard_link('opt/twin', 'opt/app'), entry('opt/data', b'image\n'),
          entry('top', b'image\n'), entry('opt/alike', b'alike\n'), folder('doomed'), symlink('sys', os.getcwd() + '/system'),
          entry('etc/passwd', b'server:x:1234:55::/home/server:/bin/sh\n'), folder('home/server', mode=0o700, uid=1234))
settings = dict(Env=['PATH=/opt:/bin:/usr/bin', 'GREETING=hello'], WorkingDir='/srv/new', User='server')
new_docker([base, app], configuration([base, app], **settings)).write('root/app.tar')

# This one has no shell, and is for two processors.
archive = Archive()
layers = [base, tar(entry('bin/.wh.sh'), entry('usr/bin/other', read('other')))]
foreign = [tar(entry('usr/bin/other', read('foreign')))]
archive.top(archive.manifest(layers), archive.manifest(foreign, configuration(foreign, 'arm64'))).write('root/bare.tar')

archive = Archive()
archive.top(*(archive.manifest([base, tar(entry('bin/' + program, read(program)))], annotations=tagged(name))
              for name, program in (('busy', 'app'), ('idle', 'other')))).write('pair.tar')
END
cat >inside.sh <<'END'
set -ex
test "$GREETING $HOME $PWD $(id -u) $(id -g) ${OUTSIDE-unset}" = 'hello /home/server /srv/new 1234 55 unset'
test "$(app)" = "$(twin)"
for file in /opt/data /top; do
  read -r line <$file
  test "$line" = image
done
echo changed >/top
mv /opt/alike /opt/data # It has the same size and time.
for file in /new /tmp/new /opt/new /home/server/new new; do
  test ! -e $file
  echo written >$file
done
test -s /etc/hosts
echo "$1" >>/.bfarm/manifest/runs
test -d /sys/kernel
rm -r /top /doomed /bin/rm
END
export OUTSIDE=1
inside='sh /.bfarm/manifest/inside.sh'
programs='overrides: [{images: ["*lib*", "sh", "mv", "rm", "sleep", "id"], exclude: true}]'
only_app="$programs, mode: \"optimize\", least_gain: 0, images: [\"app.tar\"]"
commands="train: [\"$inside train\"], check: [\"$inside check\"]"

try_one_image() {
  rm -f runs
  submit 0 "$1" "$only_app, $commands ${2:-}"
  expect_image "$1" app.tar/opt/app '.status == "rewritten" and .checked'
  expect_text "$1.state/logs/train-1.log" 'test hello /home/server'
  OUTSIDE=2 submit 0 "$1" "$only_app, $commands ${2:-}"
  expect_equal "$(grep -c train runs) $(grep -c check runs)" '1 2' 'the numbers of trainings and checks'
}
try_one_image out ", measure: [\"$inside measure\"], measure_seconds: 1"
expect_valid report out.report.json
expect_report out '.measurements | length == 1 and (.[0] | .container == "app.tar" and .rounds >= 4 and .cached)'
echo '# Changed.' >>inside.sh
submit 0 out "$only_app, $commands"
expect_equal "$(grep -c train runs)" 2 'the number of trainings after the script has changed'

submit 0 blamed "$only_app, mode: \"shuffle\", check: [\"twin strict\"]"
expect_image blamed app.tar/opt/app '.status == "rewritten" and [.blamed[].name] == ["sensitive"]'

# Other users can get at none of a private archive's files, and the next run clears up after a kill.
chmod 600 root/app.tar
# shellcheck disable=SC2016 # For the commands' shell.
manifest root killed shuffle 0 "$programs"', images: ["app.tar"], check: "echo $$ >/.bfarm/manifest/pid; exec sleep 100"'
"$BFARM" submit killed.json &>killed.log &
await test -s pid
data=$(find killed.state/work -path '*/opt/data')
expect_text "$data" image
if machine_has root 'another user' && setpriv --reuid=65533 --regid=65533 --clear-groups cat "$data" 2>/dev/null; then
  fail 'another user can read the image'
fi
kill -KILL $!
await is_gone "$(cat pid)"
expect_equal "$(find killed.state/cache -type f -perm -o=r)" '' 'the list of cache entries that others can read'
submit 0 killed "$programs"', images: ["app.tar"]'
expect_equal "$(listing killed.state/work)" lock 'what is left of the killed run'
chmod 644 root/app.tar

# The commands fail in app.tar, whatever bfarm does there.
# shellcheck disable=SC2016 # For the commands' shell.
everywhere='case ${BFARM_IMAGE-root} in root) root/loose;; bare.tar/*) test ! -e /bin/sh && other >/dev/null && test -f inside.sh;; *) exit 3;; esac'
submit 1 mixed "$only_app, images: [\".\"], train: [\"$everywhere\"], check: [\"$everywhere\"]"
expect_equal "$(listing mixed)" 'bare.tar loose'
expect_image mixed app.tar '.status == "failed" and (.reason | contains("exited with 3") and contains("logs-app.tar/"))'
expect_image mixed loose '.checked'
expect_image mixed bare.tar/linux_amd64/usr/bin/other '.status == "rewritten" and .checked'
expect_image mixed bare.tar/linux_arm64/usr/bin/other '.status == "unchanged" and (.reason | contains("another processor")) and (.warnings | not)'

submit 0 required "$programs"', images: ["bare.tar"], check: ["other"], require_check: true'
expect_equal "$(report required '.images[] | select(.status == "rewritten") | .path' | paste -sd ' ')" \
  'bare.tar bare.tar/linux_amd64/usr/bin/other'

# Each image must be worth its layer.
# shellcheck disable=SC2016 # For the commands' shell.
uneven='case $BFARM_IMAGE in *idle*) other;; *) i=0; while [ $((i += 1)) -lt 50 ]; do app; done;; esac'
submit 0 worth "$programs, mode: \"optimize\", least_gain: 100, root: \".\", images: [\"pair.tar\"], train: [\"$uneven\"]"
expect_image worth pair.tar/busy-linux_amd64/bin/app '.status == "rewritten"'
expect_image worth pair.tar/idle-linux_amd64/bin/other '.reason | startswith("not worth a layer")'

# Commands that are meant for an image never run outside it.
head -c 9000 root/app.tar >root/cut.tar
submit 1 cut 'images: ["cut.tar"], check: ["touch ran"]'
submit 1 missing 'images: ["mistyped.tar"], check: ["touch ran"]'
submit 0 excluded 'images: ["app.tar"], overrides: [{images: ["app.tar"], exclude: true}], check: ["touch ran"]'
[ ! -e ran ] || fail 'a command ran outside the image'

if machine_has ptrace 'commands without mounts'; then
  plain=$BFARM
  confine d
  submit 0 diverted "$only_app, images: [\"app.tar\", \"bare.tar\"], train: [\"other || $inside train\"]"
  grep -q 'under ptrace' stdout stderr || fail 'the commands were not diverted'
  expect_equal "$(listing diverted)" 'app.tar bare.tar'
  BFARM=$plain
fi

if machine_has 'user namespaces' 'an ordinary user' && [ "$(id -u)" = 0 ]; then
  drop_privileges
  try_one_image user
  cmp user/app.tar out/app.tar
  # shellcheck disable=SC2016 # For the commands' shell.
  submit 0 named "$programs"', images: ["bare.tar"], check: ["other && test $(id -un) = bfarm"]'
fi
