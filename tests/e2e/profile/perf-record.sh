#!/bin/bash
# Each way of calling perf record gives as many samples as perf itself finds.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

need_machine 'perf events'
export PERF_BUILDID_DIR=$SCRATCH/no-cache
compile root/program <"$HERE/subject.c"
record() { perf record -q --no-bpf-event -N -F 5000 "$@" -- root/program 3000000 >/dev/null; }
record -e cpu-clock:u -o plain.data

ours() {
  "$BFARM" profile show --json "$1" | jq "[.images[] | select(.path == \"$PWD/root/program\").samples] | add"
}

agree() {
  local theirs
  theirs=$(perf script -G -F ip,dso -i "$1" | grep -cF "($PWD/root/program)")
  ((theirs > 20)) || fail "perf finds only $theirs samples in $1"
  expect_equal "$(ours "$1")" "$theirs" "the number of samples in $1"
}

agree plain.data

# agree_with FILE OPTION...
agree_with() {
  if record -o "$@"; then
    agree "$1"
  else
    leave_out "perf cannot record that way here" "${*:2}"
  fi
}
agree_with chains.data -e cpu-clock:u -g
agree_with packed.data -e cpu-clock:u -z
agree_with several.data -e cpu-clock:u -e task-clock:u -e page-faults:u
agree_with mapped.data -e cpu-clock:u --buildid-mmap
agree_with threads.data -e cpu-clock:u --threads
agree_with all.data -e cpu-clock -a
perf record -q --no-bpf-event -F 5000 -e cpu-clock:u -o - -- sh -c 'root/program 3000000 >/dev/null' >piped.data
agree piped.data

build_id=$(readelf -n root/program | awk '/Build ID/ { print $3 }')
for file in plain.data mapped.data; do
  expect_equal "$("$BFARM" profile show --json $file | jq -r '.images[0].build_id')" "$build_id"
done

# With a clock, a recording has a time, and storing keeps it.
before=$(date +%s)
record -e cpu-clock:u -k monotonic -o dated.data
perf record -q --no-bpf-event -e cpu-clock:u -k monotonic -o - -- true >dated-pipe.data
"$BFARM" profile merge -o dated.profile plain.data dated.data
for file in dated.data dated-pipe.data dated.profile; do
  expect_equal "$("$BFARM" profile show --json $file | jq ".time >= $before and .time <= now")" true "the time of $file"
done
expect_equal "$("$BFARM" profile show --json plain.data | jq .time)" null

# What a killed perf leaves: no size in the header, no build-ids, and half a record.
data_end=$(od -An -tu8 -j40 -N16 plain.data | awk '{ print $1 + $2 }')
head -c $((data_end - 300)) plain.data >killed.data
dd if=/dev/zero of=killed.data bs=1 seek=48 count=8 conv=notrunc status=none
rewrite root out optimize 0 'profiles: ["killed.data"]'
expect_text out.log "truncated"
expect_report out ".images[0].profile.samples > $(ours plain.data) - 10"
same_behaviour root/program out/program
