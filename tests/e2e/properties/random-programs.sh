#!/bin/bash
# Random programs behave alike in every mode. SEEDS="$(seq 200)" tries more of them.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

need g++ clang++ aarch64-linux-gnu-g++ qemu-aarch64
builds=(
  'x86_64 g++ -O2 -fcf-protection' 'x86_64 clang++ -O3' 'x86_64 g++ -O0 -fno-pie -no-pie'
  'aarch64 aarch64-linux-gnu-g++ -O2 -mbranch-protection=standard' 'x86_64 clang++ -Os -fno-pie -no-pie'
  'aarch64 clang++ --target=aarch64-linux-gnu -O1' 'x86_64 g++ -O3 -fno-pie -static'
  'aarch64 aarch64-linux-gnu-g++ -Os -fno-pie -no-pie' 'x86_64 g++ -O1 -fnon-call-exceptions'
  'x86_64 clang++ -O0' 'aarch64 clang++ --target=aarch64-linux-gnu -O3 -mcmodel=tiny'
  'aarch64 clang++ --target=aarch64-linux-gnu -Oz' 'x86_64 clang++ -O2 -mcmodel=medium -fPIC'
  'aarch64 clang++ --target=aarch64-linux-gnu -O2 -mcmodel=large -fno-pic -no-pie'
  'x86_64 g++ -O2 -mcmodel=large' 'x86_64 clang++ -O2 -mretpoline' 'x86_64 clang++ -Oz -fno-plt'
  'x86_64 g++ -O2 -mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none'
  'x86_64 clang++ -O2 -fno-inline -fcf-protection' 'x86_64 g++ -O2 -fno-inline -Wl,-z,pack-relative-relocs'
  'x86_64 g++ -Os -fno-inline -fno-pie -no-pie -fstack-protector-all -fstack-clash-protection'
)
for seed in ${SEEDS:-0 1 2 3 4 5}; do
  read -r arch command <<<"${builds[seed % ${#builds[@]}]}"
  mkdir -p "in/$arch"
  # shellcheck disable=SC2086 # A compiler and its flags.
  python3 "$HERE/generate.py" "$seed" | $command -w -s -x c++ - -o "in/$arch/$seed"
done

mkdir counts
check() {
  rewrite in "$@"
  expect_report "$1" 'all(.images[]; .status == "rewritten" and all(.skips[]?; .reason != "not-verified"))'
  for program in in/*/*; do
    ARCH=$(basename "$(dirname "$program")") BFARM_PROFILE_DIR=$PWD/counts same_behaviour "$program" "$1/${program#in/}"
  done
}
check shuffled shuffle
check trapped shuffle 1 'options: {trap_old_code: true}'
check instrumented instrument
check optimized optimize 0 'profiles: ["counts"]'
check eager optimize 0 'profiles: ["counts"], options: {eager: true, trap_old_code: true}'
