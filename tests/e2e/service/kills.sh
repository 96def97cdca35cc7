#!/bin/bash
# Queued jobs all end with the right bytes, though the service is killed at random moments.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/service/common.bash
. "$TESTS/e2e/service/common.bash"

count=${JOB_COUNT:-24}
seeds=4
RANDOM=${SEED:-1}
for ((seed = 0; seed < seeds; seed++)); do
  compile_specimen "in-$seed/program"
  # LARGE gives a quarter of the jobs an image of many shards too.
  if [ -n "${LARGE:-}" ] && ((seed == 0)); then
    compile_specimen in-0/static -static
  fi
  rewrite "in-$seed" "expected-$seed" shuffle "$seed"
done
for ((i = 1; i <= count; i++)); do
  manifest "in-$((i % seeds))" "out-$i" shuffle $((i % seeds))
done

# Submissions race with the kills too. Status 3 means that the service was never reached.
submit_all() {
  local status
  for ((i = 1; i <= count; i++)); do
    until enqueue "out-$i.json" >>numbers 2>/dev/null; do
      status=$?
      [ "$status" = 3 ] || fail "submit exited $status"
      sleep 0.01
    done
  done
}
submit_all &
submitter=$!

ended() { "$BFARM" status --json 2>/dev/null | jq '[.jobs[] | select(.finished)] | length' || true; }

# A life that ends no job makes the next ones longer, so a slow machine gets through as well.
kills=0 longest=40 before=0
while start_service && now=$(ended) && ((now < count)); do
  longest=$((now > before ? longest * 3 / 4 + 5 : longest * 3 / 2)) before=$now
  sleep "$((RANDOM % longest))e-3"
  end_service KILL || true
  kills=$((kills + 1))
done
wait "$submitter"

expect_equal "$(xargs <numbers)" "$(seq "$count" | xargs)" "the list of jobs"
"$BFARM" status --json >jobs.json
expect_equal "$(jq '[.jobs[] | select(.state == "succeeded")] | length' jobs.json)" "$count" "the number of successes"
interrupted=$(jq '[.jobs[].attempts - 1] | add' jobs.json)
((interrupted > 0)) || fail "no kill met a running job"
for ((i = 1; i <= count; i++)); do
  same_outputs "expected-$((i % seeds))" "out-$i"
done
end_service TERM
echo "$count jobs are right after $kills kills, which interrupted $interrupted runs"
