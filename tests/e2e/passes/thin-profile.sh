#!/bin/bash
# Few samples move few functions, which old code then calls directly, and spoil no profile-guided build.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

# build ROOT BODY PART: 16 functions call `hot` and then do BODY. Each has a split-off PART.
build() {
  {
    echo '#include "probe.h"'
    printf '%s\n' 'FUNCTION(hot, "lea 1(%rdi,%rdi,2), %eax\n add %edi, %eax\n ret");'
    for i in {1..16}; do
      printf 'FUNCTION(f%s, "push %%rax\\n call hot\\n%s\\nback%s: pop %%rcx\\n ret");\n' "$i" "${2//N/$i}" "$i"
      printf 'FUNCTION(part%s, "%s");\n' "$i" "${3//N/$i}"
    done
    printf '%s\n' 'int f1(int); int main(void) { printf("%d\n", f1(5)); }'
  } | compile "$1/program" "${CPPFLAGS[@]}" -no-pie
  {
    echo "E cpu-clock"
    echo "S $(address_of "$1/program" hot | cut -c3-) 50"
    for i in {1..16}; do echo "S $(address_of "$1/program" "f$i" | cut -c3-) 1"; done
  } >"$1.samples"
}

callee_in() { tool objdump -d --disassemble=f1 "$1/program" | awk 'NF > 2 && $(NF - 2) == "call" { print "0x" $(NF - 1) }'; }

build plain nop ret
rewrite plain out optimize 0 'profiles: ["plain.samples"]'
expect_report out '.images[0].functions | .rewritten == 1 and .skipped == 0'
expect_equal "$(out/program)" 21
(($(callee_in out) > $(address_of plain/program end))) || fail "old code still calls the old entry"
rewrite plain kept optimize 0 'profiles: ["plain.samples"], options: {retarget_calls: false}'
expect_equal "$(callee_in kept)" "$(address_of plain/program hot)" "the callee without retarget_calls"

build guided 'test %eax, %eax\n js partN' 'neg %eax\n jmp backN'
rewrite guided guided-out optimize 0 'profiles: ["guided.samples"]'
expect_report guided-out '.images[0] | .status == "unchanged" and (.reason | contains("from a profile already"))'
