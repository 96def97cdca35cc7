#!/bin/bash
# On real Slurm, workers started by srun and parts run by a job array give a local run's bytes,
# also when a node dies in mid-run.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/e2e/pool/common.bash
. "$TESTS/e2e/pool/common.bash"

PATH=$PATH:/usr/sbin
need srun sbatch slurmd slurmctld munged
use_faulty_bfarm
export SLURM_CONF=$PWD/cluster/slurm.conf
"$TESTS/tools/slurm-local" start cluster >/dev/null
at_exit "'$TESTS/tools/slurm-local' stop '$PWD/cluster'"

for level in 0 1 2 3 s; do
  compile_specimen "in/static-$level" -static "-O$level"
done
rewrite in local shuffle 7
same_behaviour in/static-2 local/static-2

# Runs bfarm on a node. While the file "doomed" exists, n2's workers stall on their first rewrite,
# and the processes that make up that node are noted: bfarm, and the slurmstepd above it.
# n1 leaves some work for them.
cat >on-node <<END
#!/bin/sh
echo "\$SLURMD_NODENAME" >>'$PWD/nodes'
if [ "\$SLURMD_NODENAME" = n2 ] && [ -e '$PWD/doomed' ]; then
  echo "\$PPID \$\$" >>'$PWD/doomed'
  export STALL_MARK='$PWD/stalled'
elif [ -e '$PWD/doomed' ]; then
  until [ -e '$PWD/stalled' ]; do sleep 0.1; done
fi
exec "\$@"
END
printf '#!/bin/sh\nexec %q %q "$@"\n' "$PWD/on-node" "$BFARM" >bfarm-on-node
chmod +x on-node bfarm-on-node

# All at once, as when the power fails, so that none can report another's end.
kill_second_node() {
  local processes
  await test -e stalled
  read -rd '' -a processes < <(cat cluster/slurmd-n2.pid doomed) || true
  kill -STOP "${processes[@]}"
  kill -KILL "${processes[@]}"
  rm doomed
}

second_node_is_idle() { [ "$(sinfo -h -n n2 -o %T)" = idle ]; }
revive_second_node() {
  rm stalled
  slurmd -N n2 -f "$SLURM_CONF"
  await second_node_is_idle
}

# The manual's: for steps of one job, and for jobs of their own.
mapfile -t launchers < <(sed -n "s/.*--launcher '\(srun .*\)'$/\1/p" "$REPOSITORY/docs/slurm.md")
expect_equal ${#launchers[@]} 2 "the number of launchers in the manual"
launcher="${launchers[1]} '$PWD/on-node'"

# Each of four tasks ends only once all have started.
cat >together <<'END'
#!/bin/sh
if [ "$1" = --task ]; then
  echo >>started
  until [ "$(wc -l <started)" = 4 ]; do sleep 0.1; done
  exit
fi
: >started
for _ in 1 2 3 4; do timeout 60 "$@" "$0" --task & done
wait
[ "$(wc -l <started)" = 4 ]
END
chmod +x together
read -ra words <<<"${launchers[1]}"
./together "${words[@]}" || fail "not all workers ran at once as jobs of their own"
read -ra words <<<"${launchers[0]}"
for memory in --mem=4G --mem-per-cpu=1G --comment=default; do
  salloc --quiet -n 4 $memory ./together "${words[@]}" || fail "not all workers ran at once under $memory"
done
echo "ok: all workers run at once, at $SECONDS s"

manifest in launched shuffle 7
"$BFARM" submit launched.json -j 4 --launcher "$launcher"
same_outputs local launched
expect_equal "$(sort -u nodes | xargs)" "n1 n2" "the list of nodes used"
expect_report launched '.retries == 0'
echo "ok: workers through srun, at $SECONDS s"

manifest in in-allocation shuffle 7
salloc --quiet -n 4 --mem=4G "$BFARM" submit in-allocation.json -j 4 --launcher "${launchers[0]}"
same_outputs local in-allocation
echo "ok: workers as steps of one allocation, at $SECONDS s"

CRASH_AT=$(tool nm in/static-2 | sed -n 's/ T steps$//p')
export CRASH_AT
rewrite in crashed-here shuffle 7 'images: ["static-2"]'
manifest in crashed-there shuffle 7 'images: ["static-2"]'
"$BFARM" submit crashed-there.json -j 2 --launcher "$launcher" 2>crashes.log
expect_text crashed-there.report.json worker-crash
same_outputs crashed-here crashed-there
unset CRASH_AT
echo "ok: a crashing function is found through srun, at $SECONDS s"

touch doomed
manifest in bereaved shuffle 7
"$BFARM" submit bereaved.json -j 4 --launcher "$launcher" &
coordinator=$!
kill_second_node
wait "$coordinator"
same_outputs local bereaved
expect_report bereaved '.retries > 0'
echo "ok: workers through srun, with a node killed, at $SECONDS s"
revive_second_node

touch doomed
manifest in array shuffle 7
BFARM=$PWD/bfarm-on-node setsid "$REPOSITORY/deploy/bfarm-slurm" array.json 3 --cpus-per-task=2 &
array=$!
# shellcheck disable=SC2016 # It is expanded at the end. sbatch would wait for ever.
at_exit '[ -z "$array" ] || kill -- "-$array"'
kill_second_node
wait "$array"
array=
same_outputs local array
expect_text cluster/slurmctld.log "requeue job"
echo "ok: a job array, with a node killed, at $SECONDS s"
echo "6 passed, 0 failed"
