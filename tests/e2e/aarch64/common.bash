# shellcheck shell=bash
# What the AArch64 tests share. Each keeps its inputs in the folder `in`.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib.sh"
ARCH=aarch64
need qemu-aarch64 aarch64-linux-gnu-gcc
ulimit -c 0
export QEMU_CPU=max,pauth-impdef=on

# Every image is rewritten, and no function is skipped or fails verification. The one exception is
# the C library's _start at a fixed address, which takes the address of the code after a call.
expect_whole() {
  expect_report "$1" 'all(.images[]; .status == "rewritten" and
    (.skips | map(.reason) | . == [] or . == ["return-address-named"]))'
}

# all_modes PROGRAM...: rewrites `in` into shuffled, instrumented and optimized, and runs each.
# OPTIONS holds more members for the manifests.
all_modes() {
  local program output
  mkdir counts
  rewrite in shuffled shuffle 1 "${OPTIONS:-}"
  rewrite in instrumented instrument 1 "${OPTIONS:-}"
  for program; do
    same_behaviour "in/$program" "shuffled/$program"
    BFARM_PROFILE_DIR=$PWD/counts same_behaviour "in/$program" "instrumented/$program"
  done
  rewrite in optimized optimize 1 "profiles: [\"counts\"], ${OPTIONS:-}"
  for program; do
    same_behaviour "in/$program" "optimized/$program"
  done
  for output in shuffled instrumented optimized; do
    expect_whole "$output"
  done
}

# trace PROGRAM: runs it, and leaves what it executed in the file `trace`.
trace() {
  qemu-aarch64 -L /usr/aarch64-linux-gnu -plugin "$BUILD/tests/aarch64/trace.so,output=trace" "$1" >/dev/null
}

# expect_trace PROGRAM CONDITION [IMAGE]: the condition is on what `summarize` says of the image.
expect_trace() {
  trace "$1"
  "$TESTS/aarch64/summarize" trace --only "${3:-$(basename "$1")}" --misses >summary
  jq -e "$2" summary >/dev/null || fail "the trace of $1 denies $2: $(cat summary)"
}

# function_of NAME <BODY: prints the assembly of a global function with an FDE.
function_of() {
  printf '.text\n.balign 4\n.globl %s\n.type %s, %%function\n%s:\n.cfi_startproc\n' "$1" "$1" "$1"
  cat
  printf '.cfi_endproc\n.size %s, . - %s\n' "$1" "$1"
}

# copies FILE: lists the new code.
copies() { tool objdump -d --no-show-raw-insn "$1" | sed -n '/^Disassembly of section .bfarm.text/,$p'; }
