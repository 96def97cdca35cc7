# shellcheck shell=bash
# A batch of three programs, and what an undisturbed run makes of them.
# shellcheck source=tests/e2e/batch/common.bash
. "$(dirname "${BASH_SOURCE[0]}")/../batch/common.bash"
ulimit -c 0

mkdir root
sample root/small
cp root/small root/other
cp "$(tool gcc -print-file-name=libgcc_s.so.1)" root/large
submit 0 expected ''
manifest root out shuffle

# Every process of a run inherits this, and so can be found.
export FAULT_TEST=$SCRATCH
no_bfarm_left() {
  local process
  for process in $(pgrep -x bfarm || true); do
    ! grep -qzxF "FAULT_TEST=$SCRATCH" "/proc/$process/environ" 2>/dev/null || return 1
  done
}

# expect_recovery: all that has a final name is whole, and another run completes the output.
expect_recovery() {
  await no_bfarm_left
  for file in out/*; do [ ! -e "$file" ] || cmp "$file" "expected/${file#out/}"; done
  [ ! -e out.report.json ] || jq -e .summary out.report.json >/dev/null
  expect_status 0 "$BFARM" submit out.json
  diff -r expected out
  expect_equal "$(listing out.state/work)" lock "what is left in the workspace"
  rm -rf out out.state out.report.json
}
