#!/bin/bash
# With too few descriptors or too little memory, a run succeeds or says why not, and harms nothing.
# shellcheck source=tests/e2e/faults/common.bash
. "$(dirname "$0")/common.bash"

failures=0
# limited OPTION LIMIT PATTERN: a run that fails must say something that matches.
limited() {
  local status=0
  (ulimit "$1" "$2" && exec "$BFARM" submit out.json -j2) >log 2>&1 || status=$?
  if ((status)); then
    expect_equal $status 1 "the status under ulimit $1 $2, after '$(tail -n 3 log)',"
    grep -qiE "$3" log || fail "under ulimit $1 $2 it says only: $(cat log)"
    failures=$((failures + 1))
  else
    diff -r expected out
  fi
  expect_recovery
}

for limit in ${DESCRIPTORS:-4 5 6 8 12 16 20 24}; do limited -n "$limit" 'too many open files'; done
((failures)) || fail "descriptors never ran out"

[[ $(ldd "$BFARM") != *libasan* ]] || skip "AddressSanitizer cannot run under a memory limit"
failures=0
for limit in ${KILOBYTES:-4000 12000 28000}; do limited -d "$limit" 'memory|temporarily unavailable'; done
((failures)) || fail "memory never ran out"
