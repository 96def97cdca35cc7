# shellcheck shell=sh
# programs: /usr/bin/sqlite3
# packages: sqlite3
prepare() { "$BENCH/workload" prepare; }
train() { "$BENCH/workload" sqlite /usr/bin/sqlite3 train; }
measure() { "$BENCH/workload" sqlite /usr/bin/sqlite3 test; }
