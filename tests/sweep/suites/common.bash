# shellcheck shell=bash
# A suite runs inside a root and prints a line for each test: its name, a tab, and its result.
# A result that starts with FAIL on the stock root is not compared; any other must be the same on
# the rewritten root. All else goes to standard error, which is kept as a log.
set -uo pipefail

result() { printf '%s\t%s\n' "$1" "$2"; }

# check NAME SCRIPT: the result is a digest of what the shell text prints, which must be something.
check() {
  if timeout 900 bash -eo pipefail -c "$2" >/tmp/output </dev/null && [ -s /tmp/output ]; then
    result "$1" "$(sha256sum </tmp/output | cut -c1-16)"
  else
    result "$1" "FAIL with status $?"
  fi
}

# count NAME PATTERN COMMAND...: the result is the exit status and how many lines say "passed".
count() {
  timeout 900 "${@:3}" >/tmp/output 2>&1 </dev/null
  local status=$? passes
  passes=$(grep -acE "$2" /tmp/output)
  ((status == 0)) || { echo "== $1" && grep -avE "$2" /tmp/output | tail -n 40; } >&2
  if ((passes > 0)); then
    result "$1" "$passes passed, status $status"
  else
    result "$1" "FAIL with status $status"
  fi
}

has() { command -v "$1" >/dev/null; }
