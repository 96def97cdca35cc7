#!/bin/bash
# One real recording finds the very files that ran, wherever they were and whatever became of them.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"
need zstd unshare nsenter setpriv pgrep
need_machine root 'mount namespaces' 'perf events of all processes'

id_of() { tool readelf -n "$1" | sed -n 's/.*Build ID: //p'; }
declare -A ids=()
# build NAME PATH [FLAG...]: each is another build. It works for so many milliseconds of CPU time, and then
# sleeps if there is a further argument. With `wait`, it first waits for SIGUSR1.
build() {
  compile "$2" "-DSALT=$((${#ids[@]} + 1))" -Wl,--build-id "${@:3}" <<'END'
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
volatile unsigned sum;
__attribute__((noinline)) void spin(void) {
  for (unsigned i = 0; i < 200000; i++)
    sum = sum * 31 + (i % 3 ? SALT : i);
}
int main(int argc, char **argv) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  sigprocmask(SIG_BLOCK, &set, NULL);
  if (argc > 2 && !strcmp(argv[2], "wait") && write(1, "ready", 5))
    sigwaitinfo(&set, NULL);
  while (clock() < atoi(argv[1]) * (CLOCKS_PER_SEC / 1000))
    spin();
  return argc > 2 ? (int)sleep(100) : 0;
}
END
  ids[$1]=$(id_of "$2")
}

# Each of these has another build at its path, as the host sees it.
mkdir boxed hidden
build decoy decoy
for name in boxed/old boxed/short; do cp decoy $name; done
build old-in-container hidden/old
build short-in-container hidden/short
build replaced replaced
build deleted deleted
build in-chroot jail/bin/program -static
build ended-in-chroot jail/bin/short -static
build under-root lonely/bin/brief -static
build short short
build original root/program
compile nameless -Wl,--build-id=none <"$HERE/subject.c"
rewrite root out shuffle

started=()
# shellcheck disable=SC2016
at_exit 'kill "${started[@]}" 2>/dev/null'
start() {
  "$@" >"ready${#started[@]}" &
  started+=($!)
}
# The container's files are on a file system that only it has.
# shellcheck disable=SC2016
start unshare -m sh -ec 'mount -t tmpfs none boxed; cp hidden/* boxed; rm hidden/*; exec "$PWD/boxed/old" 40 wait'
start ./replaced 40 wait
await test -s ready0 -a -s ready1
cp decoy new && mv new replaced

export HOME=$PWD/home TMPDIR=$PWD/home SECRET=in-the-environment
mkdir home
# With the unit's user and capabilities, and no others.
capabilities=$(sed -n 's/^AmbientCapabilities=//p' "$REPOSITORY/deploy/bfarm-record.service" | tr 'A-Z ' 'a-z,' | sed 's/cap_/+/g')
chown 65534 home
cp "$BFARM" bfarm
# The test says when the time is up.
mkdir bin
mkfifo -m 666 alarm
printf '#!/bin/sh\nread -r _ <"%s"\n' "$PWD/alarm" >bin/sleep
chmod 755 bin/sleep
(cd home && PATH=$SCRATCH/bin:$PATH exec setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps="$capabilities" --ambient-caps="$capabilities" \
  ../bfarm profile record --seconds 100 -F 997 --root ../lonely -o uploads) >stdout 2>stderr &
recorder=$!
at_exit "kill $recorder 2>/dev/null"
# sleeper_of RECORDER: sets $perf and $sleeper, once perf has begun.
sleeper_of() { perf=$(pgrep -P "$1" -x perf) && sleeper=$(pgrep -P "$perf" -x sleep); }
await sleeper_of $recorder

holds() { find "/proc/$recorder/fd" -lname "*/$1*" 2>/dev/null | grep -q .; }
kill -USR1 "${started[@]}"
start ./deleted 40 sleep
start chroot jail /bin/program 40 sleep
start out/program 40 on-the-command-line
has_worked() { (($(cut -d' ' -f1 "/proc/$1/schedstat") > 35000000)); }
for process in "${started[@]}"; do await has_worked "$process"; done
await holds deleted
await holds jail/bin/program
rm deleted
kill "${started[2]}" "${started[3]}"
./nameless 3000000 >/dev/null
# bfarm hears of these only when they have ended.
kill -STOP $recorder
./short 40
chroot jail /bin/short 40
chroot lonely /bin/brief 40
nsenter -t "${started[0]}" -m "$PWD/boxed/short" 40
build vanished vanished
./vanished 40
rm vanished
kill -CONT $recorder
echo >alarm
wait $recorder || fail "exit $?: $(cat stderr)"

expect_equal "$(cd home && find . -mindepth 1 | sed -E 's/[0-9]{8}T[0-9]{6}Z-[0-9a-f]{16}/NAME/' | xargs)" './uploads ./uploads/NAME.profile'
tail -c +13 home/uploads/* | zstd -d >body
! grep -aE 'in-the-environment|on-the-command-line' body >/dev/null || fail 'the profile tells too much'
"$BFARM" profile show --json home/uploads >shown.json
expect_shown() { jq -e "any(.images[]; $1)" shown.json >/dev/null || fail "no image has $1: $(jq -c ".images[] | select(.path | test(\"$PWD|^/bin\")) | del(.functions)" shown.json)"; }
for name in old-in-container short-in-container replaced deleted in-chroot ended-in-chroot under-root short original; do
  expect_shown ".build_id == \"${ids[$name]}\" and .samples >= 10 and .fingerprints"
done
expect_shown ".build_id == \"${ids[vanished]}\" and .samples >= 10 and (.fingerprints | not)"
expect_shown ".path == \"$PWD/nameless\" and .fingerprints"
! grep -q "${ids[decoy]}" shown.json || fail 'samples went to a file that never ran'

# The profile needs neither the output nor the original any more.
rm -r out
build update root/program
rewrite root next optimize 0 'profiles: "home/uploads"'
expect_image next program '.status == "rewritten" and (.profile | .translated and .stale and .matched > 0.9)'

for signal in TERM KILL; do
  "$BFARM" profile record --seconds 100 -o stopped &
  recorder=$!
  await sleeper_of $recorder
  kill -$signal $recorder
  wait $recorder 2>/dev/null && fail "it survived SIG$signal"
  has_ended() { [[ $(ps -o stat= -p "$1") != [^Z]* ]]; }
  await has_ended "$perf"
  await has_ended "$sleeper"
  [ ! -e stopped ] || fail "SIG$signal left $(listing stopped)"
done

if (($(cat /proc/sys/kernel/perf_event_paranoid) > 0)); then
  drop_privileges
  expect_status 1 "$BFARM" profile record --seconds 1 -o refused
  expect_text stderr 'not permitted'
fi
