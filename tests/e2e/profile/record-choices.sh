#!/bin/bash
# `profile record` takes the best that perf offers, says why if there is nothing, and leaves one whole
# file or none.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "$0")/../batch/common.bash"
need python3 zstd

mkdir bin
printf '#!/bin/sh\nexec "%s" -BS "%s" "$@"\n' "$(python3 -c 'import sys; print(sys.executable)')" "$HERE/stand_in_perf.py" >bin/perf
chmod +x bin/perf
export CALLS=$PWD/calls

# record STATUS [ARGUMENT...]
record() {
  rm -f calls
  PATH=$PWD/bin:$PATH expect_status "$1" "$BFARM" profile record --seconds 7 -o up/loads "${@:2}"
}
# The event and the flags that matter, in the call that was not refused.
choice() { tail -n 1 calls | grep -oE 'cycles:u|cpu-clock:u|-j any,u|--buildid-mmap' | xargs; }
shown() { "$BFARM" profile show --json "$(sed 's/.*: //' stdout)" | jq -c "$1"; }

record 0
expect_equal "$(choice)" 'cycles:u -j any,u --buildid-mmap'
expect_text calls ' -a '
expect_text calls ' -F 499 '
expect_text calls 'sleep 7'
expect_text stdout '100 samples with branch records in 1 image'
expect_text stderr 'such as /usr/bin/absent; their samples are kept by build-id'
expect_equal "$(shown '.images[] | [.build_id[:4], .samples, .branches]')" '["abab",100,100]'
expect_equal "$(shown '.time - now | fabs < 600')" true
REFUSED=-j record 0 -F 50
expect_equal "$(choice)" 'cycles:u --buildid-mmap'
expect_text calls ' -F 50 '
expect_text stdout '100 plain samples'
REFUSED=cycles:u record 0
expect_equal "$(choice)" 'cpu-clock:u --buildid-mmap'
REFUSED=--buildid-mmap record 0
expect_equal "$(choice)" 'cycles:u -j any,u'
# A path alone could be any build's.
expect_equal "$(shown '[.samples, .images]')" '[100,[]]'
REFUSED='cycles:u --control' record 0
expect_equal "$(choice)" cpu-clock:u
expect_equal "$(find up -type f | wc -l)" 5 'the number of profiles'

SAMPLES=0 record 0
expect_equal "$(shown '[.samples, .images]')" '[0,[]]' "an idle machine's profile"
# A 32-bit program cannot be optimized, so nothing is amiss if it is not read.
{ printf '\177ELF\1\1\1\0\0\0\0\0\0\0\0\0\2\0\3\0' && head -c 100 /dev/zero; } >narrow
SAMPLED=$PWD/narrow WARNING='a remark' record 0
expect_equal "$(cat stderr) $(shown '.images[].samples')" ' 100'

# --keep removes only recordings, and never the new one.
future=up/loads/29990101T000000Z-0123456789abcdef.profile
first=$(find up -type f | sort | head -n 1)
cp "$first" up/loads/merged.profile
cp "$first" $future
echo text >up/loads/20000101T000000Z-0123456789abcdef.profile
record 0 --keep 1
expect_equal "$(listing up/loads)" "20000101T000000Z-0123456789abcdef.profile $(sed 's|.*/||' stdout) merged.profile"
rm -r up

# Two that end together take turns, and leave one recording.
mkdir -p up/loads
exec {lock}<up/loads
flock $lock
recorders=()
for _ in 1 2; do
  PATH=$PWD/bin:$PATH "$BFARM" profile record --keep 1 -o up/loads >/dev/null 2>&1 {lock}<&- &
  recorders+=($!)
done
is_waiting() { grep -qE -- "-> +FLOCK +ADVISORY +WRITE $1 " /proc/locks; }
for recorder in "${recorders[@]}"; do await is_waiting "$recorder"; done
exec {lock}<&-
for recorder in "${recorders[@]}"; do wait "$recorder"; done
expect_equal "$(find up -type f | wc -l)" 1 'the number of profiles'
rm -r up

# fails TEXT [ARGUMENT...]
fails() {
  record 1 "${@:2}"
  expect_text stderr "$1"
  [ ! -e up ] || fail "a failure left $(listing up)"
}
REFUSED=record fails 'perf exited with 1: Error: not supported'
REFUSED=record COMPLAINT='Consider adjusting /proc/sys/kernel/perf_event_paranoid' fails 'not permitted to sample the whole machine; run this as root'
ENDING=killed fails 'perf was ended by signal 9'
ENDING=failed WARNING=$'check perf_event_paranoid\n' fails 'failed to write perf data'
expect_equal "$(wc -l <calls)" 1 'the number of tries after samples have come'
ENDING=garbage fails "cannot use perf's output: it is no recording"
ENDING='cut' fails 'damaged or cut short'
fails 'cannot write to bin/perf/folder: Not a directory' -o bin/perf/folder
[ ! -e calls ] || fail 'perf ran though its result had nowhere to go'
fails '--root: absent is not a folder' --root absent
expect_status 1 env PATH=/nowhere "$BFARM" profile record -o up
expect_text stderr 'perf is not installed'
expect_status 2 "$BFARM" profile record --seconds 1
expect_status 2 "$BFARM" profile record --seconds 0 -o up

# The profile cannot be written whole.
status=0
(ulimit -f 0 && CALLS=/dev/null PATH=$PWD/bin:$PATH exec "$BFARM" profile record -o up) 2>&1 | cat >stderr || status=$?
expect_equal "$status $(listing up)" '1 '
expect_text stderr 'File too large'
