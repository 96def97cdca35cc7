#!/bin/bash
# Training is used again only while all that it read is unchanged, and only for its own manifest.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"

need_machine ptrace 'mount namespaces'
sample root/program
mkdir -p sub sql v1 v2
for script in 'my train.sh' root/train.sh sub/t.sh sql/a.sh v1/t.sh v2/t.sh inner.sh; do echo : >"$script"; done
echo '. ./inner.sh' >outer.sh
ln -s v1 current
cp /bin/dash interpreter
printf '#!%s/interpreter\n' "$SCRATCH" >script
chmod +x script
touch runs

trainings() {
  : >runs
  # shellcheck disable=SC2016 # For jq.
  COMMAND=$1 submit 0 out 'mode: "optimize", train: ["root/program; echo >>runs", $ENV.COMMAND]'
  wc -l <runs
}
# notices COMMAND CHANGE...
notices() {
  expect_equal "$(trainings "$1") $(trainings "$1")" '1 0' "the trainings with $1"
  "${@:2}"
  expect_equal "$(trainings "$1")" 1 "the trainings with $1 after ${*:2}"
}
extend() { echo : >>"$1"; }
disguise() { cp -p "$1" before && echo '#' >"$1" && touch -r before "$1"; }
# shellcheck disable=SC2016 # For the commands.
{
  notices "sh 'my train.sh'" disguise 'my train.sh'
  notices 'sh $BFARM_ROOT/train.sh' extend root/train.sh
  notices 'cd sub && sh t.sh' extend sub/t.sh
  notices 'cat sql/*.sh | sh' extend sql/b.sh
  notices 'sh outer.sh' extend inner.sh
  notices 'cd current && sh t.sh' ln -sfn v2 current
  notices '[ ! -e optional ] || . ./optional' extend optional
  notices ./script extend interpreter
  notices 'ls; echo scratch >temporary; cat temporary; rm temporary' extend new
  notices '! mv incoming job || cat job' extend incoming
  notices 'sh -c "echo \$WORKLOAD"' export WORKLOAD=large
}
extend unrelated
trainings 'sh outer.sh' >/dev/null
extend unrelated
cp -al root snapshot
expect_equal "$(SLURM_JOB_ID=7 trainings 'sh outer.sh')" 0 "the trainings after unrelated changes"

# What the commands change themselves is no reason to train again. What others change meanwhile is.
own='ls; rm -rf made; mkdir made; ls made; ln -s inner.sh made/link; ln outer.sh made/hard; mv made/hard made/moved'
expect_equal "$(trainings "$own") $(trainings "$own")" '1 0' "the trainings that make files"
# Calls with no folder read nothing.
compile probes <<<'#include <fcntl.h>
  int main(void) { return openat(-1, "name", 0) >= 0 || openat(-1, (char *)8, 0) >= 0; }'
expect_equal "$(trainings ./probes) $(trainings ./probes)" '1 0' "the trainings with no folder"
mkfifo paused resumed
meanwhile() {
  # The many paths fill the channel to bfarm, so that it has heard of the first ones by then.
  # shellcheck disable=SC2016 # For the command.
  local command='cat sql/* current/t.sh; for n in $(seq 500); do [ -e $n ]; done; echo >paused; cat resumed'
  { cat paused && "$@" && echo >resumed; } >/dev/null &
  trainings "$command # $*" >/dev/null
  expect_text stdout 'changed while it ran'
}
touch -d yesterday older
meanwhile mv older sql/a.sh
meanwhile extend sql/c.sh
meanwhile rm sql/c.sh
meanwhile ln -sfn v1 current

# A command that traces works, though its training cannot be kept.
for _ in first second; do
  [ "$(trainings 'strace -o trace root/program')" != 0 ]
  expect_text stdout 'will not be used again'
done

# So does one that tracing breaks.
[ "$(trainings "grep 'TracerPid:.0' /proc/self/status")" != 0 ]
expect_text stdout 'will not be used again'

# Two manifests share a state folder, and train at the same time.
mkfifo meeting
rewrite root alone-a optimize 0 'train: "root/program"'
rewrite root alone-b optimize 0 'train: "root/program moved"'
! cmp -s alone-a/program alone-b/program || fail "the trainings do not differ"
manifest root a optimize 0 'state: "shared", train: "root/program; echo >meeting"'
manifest root b optimize 0 'state: "shared", train: "root/program moved; cat meeting"'
"$BFARM" submit a.json >a.log &
"$BFARM" submit b.json >b.log
wait $!
for name in a b; do
  cmp $name/program alone-$name/program
  expect_status 0 timeout 60 "$BFARM" submit $name.json
  expect_text stdout 'using the kept profile'
  cmp $name/program alone-$name/program
  cmp shared/trained.profile alone-$name.state/trained.profile
done
expect_equal "$(find shared -name train-1.log | wc -l)" 2 "the number of logs"
