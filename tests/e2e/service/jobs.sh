#!/bin/bash
# Jobs through a service give the bytes, messages and exit statuses of a plain submit.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/service/common.bash
. "$TESTS/e2e/service/common.bash"

compile_specimen in/program
rewrite in direct shuffle 3
expect_status 3 "$BFARM" status
expect_text stderr "cannot reach a service at $BFARM_SERVER"
start_service --keep 3 --metrics-file metrics.prom

manifest in served shuffle 3
expect_status 0 "$BFARM" submit --server "$BFARM_SERVER" served.json
expect_text stdout "job 1: succeeded"
same_outputs direct served
same_behaviour in/program served/program
expect_equal "$(job 1 '"\(.report) \(.exit_status) \(.attempts) \(.user)"')" "$PWD/served.report.json 0 1 $(id -u)"

# A bad manifest is refused at once, and takes no number.
echo '{"imagse": []}' >bad.json
expect_status 2 enqueue bad.json
expect_text stderr '"images"'
mkfifo fifo.json
expect_status 2 enqueue fifo.json

mkdir damaged
head -c 1000 in/program >damaged/program
manifest damaged nothing shuffle 0 'images: ["program"]'
expect_equal "$(enqueue nothing.json)" 2
expect_status 1 "$BFARM" wait 2 --json
expect_equal "$(jq -r .state stdout)" failed
expect_status 0 "$BFARM" logs 2
expect_text stdout "error: program"
expect_text stdout "failed on 1 file (program)"
expect_text stdout "Next: "
"$BFARM" logs 2 --json | jq -es 'map(.number) == [range(1; length + 1)] and any(.severity == "error")'
expect_status 1 "$BFARM" cancel 2
expect_status 2 "$BFARM" wait 99
expect_text stderr "there is no job 99"

# A name stays text: in SQL, on a terminal and in a label.
odd=$'it\'s "odd"\\\n\e[1m\xc2\x9b\x7f.json'
cp served.json "$odd"
"$BFARM" submit --server "$BFARM_SERVER" --json "$odd" >job.json
expect_equal "$(jq -r .manifest job.json)" "$PWD/$odd"
expect_equal "$("$BFARM" status | grep -c $'[\e]')" 0 "the number of lines with an escape"
expect_equal "$("$BFARM" status | wc -l)" 4
"$BFARM" metrics >page
expect_text page 'bfarm_jobs{state="succeeded"} 2'
expect_text page 'bfarm_jobs{state="failed"} 1'
expect_text page "bfarm_last_success_timestamp_seconds{manifest=\"$PWD/it's \\\"odd\\\"\\\\\\n"
{ "$BFARM" status && "$BFARM" status --json && "$BFARM" logs 3 && cat job.json page service.log; } >shown
expect_no_controls shown
expect_text metrics.prom '# TYPE bfarm_workers_lost_total counter'
for name in $(sed -n 's/^# TYPE \(\S*\).*/\1/p' page | xargs); do
  expect_text "$REPOSITORY/docs/service.md" "\`$name"
done

# The oldest job is forgotten, with its log, and its number is not used again.
"$BFARM" wait "$(enqueue served.json)"
expect_equal "$("$BFARM" status --json | jq -c '[.jobs[].id]')" '[2,3,4]'
end_service TERM
expect_equal "$(sqlite3 queue/queue.sqlite 'SELECT min(job) FROM line')" 2
[ ! -e "$BFARM_SERVER" ] || fail "the socket was left behind"

# A manifest's last success outlasts all its jobs, and restarts.
last_success() { "$BFARM" metrics | sed -n 's/^bfarm_last_success.*served.json"} //p'; }
start_service --keep 1
finished=$(job 4 .finished)
for _ in 1 2; do expect_status 1 "$BFARM" wait "$(enqueue nothing.json)"; done
expect_equal "$("$BFARM" status --json | jq -c '[.jobs[].id]')" '[6]'
expect_equal "$(last_success)" "$finished"
end_service TERM
sqlite3 queue/queue.sqlite 'UPDATE success SET finished = 1000'
start_service
expect_equal "$(last_success)" 1000
"$BFARM" wait "$(enqueue served.json)"
expect_equal "$(last_success)" "$(job 7 .finished)"

# A job's end that the queue cannot take, as on a full disk, is recorded later.
change_queue() { sqlite3 -cmd '.timeout 60000' queue/queue.sqlite "$1"; }
change_queue "CREATE TRIGGER refusal BEFORE UPDATE OF finished ON job BEGIN SELECT raise(ABORT, 'no room'); END"
enqueue served.json
await grep -q 'the queue cannot be used: no room' service.log
job_is 8 running || fail "a job ended without a record"
change_queue 'DROP TRIGGER refusal'
"$BFARM" wait 8
expect_equal "$(job 8 .attempts)" 1
