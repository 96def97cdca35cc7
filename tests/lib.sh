# shellcheck shell=bash
# Every end-to-end test starts with these lines:
#
#   #!/bin/bash
#   # shellcheck source=tests/lib.sh
#   . "$(dirname "$0")/../../lib.sh"
#
# The test then runs in strict mode, in a scratch folder that is removed afterwards unless KEEP=1.
# A test may be run by hand, or through tests/run.
set -Eeuo pipefail
export LC_ALL=C
unset BFARM_PROFILE_DIR MAKEFLAGS MAKELEVEL

TESTS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck disable=SC2034 # For the tests.
{
  REPOSITORY=$(dirname "$TESTS")
  HERE=$(cd "$(dirname "$0")" && pwd) # The test's own folder.
  BUILD=$(cd "$REPOSITORY" && realpath -m "${BUILD:-build}")
  BFARM=$(realpath -m "${BFARM:-$BUILD/bfarm}")
  CONDA=$REPOSITORY/build/conda
  SHARED=$(realpath -m "${BFARM_SHARED:-$REPOSITORY/../shared}")
}
ARCH=${ARCH:-x86_64} # What compile, run and tool serve. A test may set it.
readonly SKIP_STATUS=77
is_skipped=0

SCRATCH=$(realpath "$(mktemp -d -t bfarm-test.XXXXXX)")
chmod 755 "$SCRATCH"
cd "$SCRATCH"

# at_exit COMMAND: runs shell text when the test ends, latest first.
exit_commands=()
at_exit() { exit_commands=("$1" "${exit_commands[@]}"); }

finish_test() {
  local status=$? command
  trap - ERR
  # A broken program may exit with any status.
  [ "$status" != "$SKIP_STATUS" ] || ((is_skipped)) || status=1
  for command in "${exit_commands[@]}"; do
    eval "$command" || true
  done
  cd /
  if [ -n "${KEEP:-}" ]; then
    echo "kept $SCRATCH" >&2
  else
    chmod -R u+rwX "$SCRATCH" 2>/dev/null || true
    rm -rf "$SCRATCH"
  fi
  exit "$status"
}
trap finish_test EXIT
trap 'exit 143' TERM
trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: exit $? from: $BASH_COMMAND" >&2' ERR

fail() {
  echo "${BASH_SOURCE[-1]##*/}:${BASH_LINENO[-2]}: $*" >&2
  exit 1
}

# leave_out REASON [PART]: says that a part of the test does not run. The reason must come from the
# machine or an original, never from bfarm's output. CI allows those in tests/expected-skips.
leave_out() { echo "skipped: $1${2:+ [$2]}" >&2; }

# skip REASON [PART]: leaves out all the rest.
skip() {
  leave_out "$@"
  is_skipped=1
  exit "$SKIP_STATUS"
}

# need COMMAND...: skips the test unless all are installed.
need() {
  local command
  for command; do
    command -v "$command" >/dev/null || skip "$command is not installed"
  done
}

# need_shared PATH: skips the test unless $SHARED holds PATH.
need_shared() { [ -e "$SHARED/$1" ] || skip "the shared test data is absent (set BFARM_SHARED)" "$1"; }

# need_conda PACKAGE=VERSION: skips the test unless tests/tools/conda has installed it in $CONDA.
need_conda() { [ -d "$CONDA/$1/conda-meta" ] || skip "a package from conda-forge is absent (run tests/tools/conda)" "$1"; }

# probe_machine FEATURE: tries it, with none of bfarm.
probe_machine() {
  local as_user=()
  [ "$(id -u)" != 0 ] || as_user=(setpriv --reuid=65534)
  case $1 in
  root) [ "$(id -u)" = 0 ] ;;
  'mount namespaces') need unshare && { unshare -m true || unshare -Um true; } 2>/dev/null ;;
  'user namespaces') need unshare setpriv && "${as_user[@]}" unshare -Um true 2>/dev/null ;;
  ptrace) need strace && strace -o /dev/null true 2>/dev/null ;;
  'perf events') need perf && perf record -q -N --no-bpf-event -e cpu-clock:u -o - true &>/dev/null ;;
  'perf events of all processes') need perf && perf record -q -N --no-bpf-event -a -e cpu-clock:u -o - true &>/dev/null ;;
  'extended attributes') need setfattr && setfattr -n user.probe -v 1 "$SCRATCH" 2>/dev/null && setfattr -x user.probe "$SCRATCH" ;;
  set-uid) [[ $(findmnt -no OPTIONS -T "$SCRATCH") != *nosuid* ]] && ! grep -q 'NoNewPrivs:.1' /proc/self/status ;;
  *) fail "no feature of a machine is named $1" ;;
  esac
}

# machine_has FEATURE PART: if not, says that PART is left out.
machine_has() { probe_machine "$1" || ! leave_out "this machine lacks $1" "$2"; }

# need_machine FEATURE...: skips the test unless the machine has all.
need_machine() {
  local feature
  for feature; do
    probe_machine "$feature" || skip "this machine lacks $feature"
  done
}

# expect_equal ACTUAL EXPECTED [WHAT]
expect_equal() { [ "$1" = "$2" ] || fail "${3:-value} is '$1', not '$2'"; }

# expect_status STATUS COMMAND...: keeps the command's output in the files stdout and stderr.
expect_status() {
  local status=0
  "${@:2}" >stdout 2>stderr || status=$?
  [ "$status" = "$1" ] || fail "exit $status, not $1, from ${*:2}: $(tail -n 20 stderr)"
}

# expect_text FILE TEXT
expect_text() { grep -qF -- "$2" "$1" || fail "$1 lacks '$2': $(tail -n 20 "$1")"; }

# expect_no_controls FILE: it holds no character but a newline that steers a terminal.
expect_no_controls() {
  ! grep -naP '[\x00-\x09\x0b-\x1f\x7f]|\xc2[\x80-\x9f]' "$1" >controls ||
    fail "$1 holds control characters: $(head -c 1000 controls | cat -v)"
}

# await COMMAND...: repeats the command until it succeeds, for at most a minute.
await() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || fail "waited in vain for: $*"
    sleep 0.05
  done
}

# tool NAME ARGUMENT...: gcc, g++, strip, objdump and the like, for $ARCH.
tool() { "$ARCH-linux-gnu-$1" "${@:2}"; }

# compile OUTPUT [FLAG...] <SOURCE: builds C from standard input with -O2; compile_cxx builds C++.
compile() { mkdir -p "$(dirname "$1")" && tool gcc -O2 -o "$1" -x c - -x none "${@:2}"; }
compile_cxx() { mkdir -p "$(dirname "$1")" && tool g++ -O2 -o "$1" -x c++ - -x none "${@:2}"; }

# run PROGRAM ARGUMENT...: natively, or under qemu if $ARCH is not the host's.
run() {
  if [ "$ARCH" = "$(uname -m)" ]; then
    "$@"
  else
    "qemu-$ARCH" -L "/usr/$ARCH-linux-gnu" "$@"
  fi
}

# manifest ROOT OUTPUT MODE [SEED [MEMBERS]]: writes OUTPUT.json, for all images under ROOT.
# MEMBERS add to it or override, in jq's syntax: 'profiles: ["counts"]'.
manifest() {
  jq -n --arg root "$1" --arg output "$2" --arg mode "$3" --argjson seed "${4:-0}" \
    "{root: \$root, images: [\".\"], output: \$output, mode: \$mode, seed: \$seed} + {${5:-}}" >"$2.json"
}

# rewrite ROOT OUTPUT MODE [SEED [MEMBERS]]: writes that manifest and submits it.
rewrite() {
  manifest "$@"
  "$BFARM" submit "$2.json" -j "${JOBS:-2}" >"$2.log" 2>&1 || fail "bfarm submit exited $?: $(tail -n 20 "$2.log")"
}

# report OUTPUT FILTER: queries OUTPUT's report with jq.
report() { jq -r "$2" "$1.report.json"; }

# expect_report OUTPUT CONDITION
expect_report() {
  jq -e "$2" "$1.report.json" >/dev/null || fail "the report denies $2: $(jq -c . "$1.report.json" | head -c 2000)"
}

# same_behaviour BEFORE AFTER [ARGUMENT...]: the programs are different files, both succeed, and
# both print the same, which must not be nothing.
same_behaviour() {
  ! cmp -s "$1" "$2" || fail "$2 is a plain copy of $1"
  run "$1" "${@:3}" >before.out || fail "the original $1 exited $?"
  run "$2" "${@:3}" >after.out || fail "$2 exited $?"
  [ -s before.out ] || fail "$1 prints nothing to compare"
  cmp -s before.out after.out || fail "$2 prints something else: $(diff before.out after.out | head -n 20)"
}
