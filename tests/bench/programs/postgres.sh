# shellcheck shell=sh
# programs: /usr/lib/postgresql/15/bin/postgres
# packages: postgresql-15
prepare() { "$BENCH/workload" prepare; }
train() { "$BENCH/workload" postgres /usr/lib/postgresql/15/bin/postgres train; }
measure() { "$BENCH/workload" postgres /usr/lib/postgresql/15/bin/postgres test; }
