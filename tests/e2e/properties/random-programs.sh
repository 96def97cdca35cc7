#!/bin/bash
# Random programs behave alike in every mode, also on paths that their training never took.
# SEEDS='7 8' picks others, and `make test-random` tries many.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

need g++ clang-14 clang-19 ld.lld aarch64-linux-gnu-g++ qemu-aarch64
ulimit -c 0
export QEMU_CPU=max,pauth-impdef=on JOBS=1

# behaviour FOLDER: of the whole run, and of one with an interposer that no training has seen.
behaviour() {
  run "$1/program" || echo "exit $?"
  if [ ! -e interposer.so ]; then
    return
  elif [ "$ARCH" = "$(uname -m)" ]; then
    LD_PRELOAD=$PWD/interposer.so "$1/program" || echo "exit $?"
  else
    QEMU_SET_ENV=LD_PRELOAD=$PWD/interposer.so run "$1/program" || echo "exit $?"
  fi
}

# check OUTPUT MODE [MEMBERS]
check() {
  rewrite in "$1" "$2" "$seed" "cache_megabytes: 0, ${3:-}"
  expect_report "$1" 'all(.images[]; .status != "failed" and .status != "refused" and
    all(.skips[]?; .reason != "not-verified" and .reason != "worker-crash"))'
  expect_report "$1" 'any(.images[]; .status == "rewritten")'
  cp -n in/* "$1"
  BFARM_PROFILE_DIR=$PWD/broad behaviour "$1" >got
  cmp -s got expected || fail "$1 prints something else: $({ diff expected got || true; } | sed -n '2p;$p')"
}

# All but bind_locally, which is meant to change what interposers do.
random_switches() {
  local key
  RANDOM=$seed
  for key in $(report shuffled '.options | keys[] | select(. != "bind_locally")'); do
    ((RANDOM % 2)) && printf '%s: true, ' "$key" || printf '%s: false, ' "$key"
  done
}

for seed in ${SEEDS:-$(seq 0 25)}; do
  mkdir -p "$SCRATCH/$seed"/{broad,narrow}
  cd "$SCRATCH/$seed"
  ARCH=$(python3 "$HERE/generate.py" "$seed" 2>build.log) || fail "seed $seed does not build: $(cat build.log)"
  echo "seed $seed: $(tail -n 1 build.sh)"
  behaviour in >expected
  ! grep '^exit' expected || fail "the original fails"

  check shuffled shuffle "options: {trap_old_code: $( ((seed % 3)) && echo true || echo false)}"
  check instrumented instrument
  expect_equal "$(BFARM_PROFILE_DIR=$PWD/narrow run instrumented/program train)" "$(run in/program train)"
  check optimized optimize 'profiles: ["narrow"]'
  check eager optimize 'profiles: ["narrow"], options: {eager: true, trap_old_code: true}'
  check mixed optimize "profiles: [\"broad\"], options: {$(random_switches)}"
done
