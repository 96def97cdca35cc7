# shellcheck shell=sh
# programs: /usr/bin/python3.11
# packages: python3.11
prepare() { "$BENCH/workload" prepare; }
train() { "$BENCH/workload" python /usr/bin/python3.11 train; }
measure() { "$BENCH/workload" python /usr/bin/python3.11 test; }
