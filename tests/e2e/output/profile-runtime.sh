#!/bin/bash
# LLVM's profile runtime finds the build-id by its file offset, also in a static program.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/readers/readers.bash
. "$TESTS/e2e/readers/readers.bash"
need clang-14 llvm-profdata-14

mkdir in
clang-14 -O2 -fprofile-instr-generate -static -Wl,--build-id -o in/program-x86_64 -x c - <<<'int puts(const char *); int main(void) { puts("ran"); }' ||
  skip "clang's profile runtime is not installed"
export LLVM_PROFILE_FILE=$PWD/raw
rewrite_in_all_modes in
for mode in "${MODES[@]}"; do
  rm -f raw
  BFARM_PROFILE_DIR=$PWD/counts "$mode/program-x86_64"
  llvm-profdata-14 show --binary-ids raw >shown
  expect_text shown "$(readelf -n "$mode/program-x86_64" | awk '/Build ID/ { print $3 }')"
done
