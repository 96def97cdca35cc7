# shellcheck shell=sh
# programs: /usr/bin/clang-14
# packages: clang-14
prepare() { "$BENCH/workload" prepare; }
train() { "$BENCH/workload" clang /usr/bin/clang-14 train; }
measure() { "$BENCH/workload" clang /usr/bin/clang-14 test; }
