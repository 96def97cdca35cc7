#!/bin/bash
# Gates, guesses and guards keep what a library's hand-written functions pass to each other.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

# check NAME EXPECTED [ALLOWED-SKIPS] <SOURCE: the library defines step(), whose results are summed.
check() {
  compile "$1/libwork.so" "${CPPFLAGS[@]}" -include probe.h -shared -fPIC -s -Wl,-z,now
  # shellcheck disable=SC2016 # $ORIGIN is the loader's.
  compile "$1/program" -L"$1" -lwork -Wl,-rpath,'$ORIGIN' <<'C'
long step(long);
int main(void) { long sum = 0; for (long i = 0; i < 6000; i++) sum += step(i); __builtin_printf("%ld\n", sum); }
C
  expect_equal "$("$1/program")" "$2" "the original's output for $1"
  rewrite "$1" "$1.shuffled" shuffle
  optimize "$1" "$1.optimized"
  for variant in counting shuffled optimized; do
    expect_report "$1.$variant" "[.images[].skips[]?.reason] - [${3:-}] == []"
    expect_equal "$("$1.$variant/program")" "$2" "the output of $1.$variant"
  done
}

check red-zone-across-gate $((6000 * 5999 / 2)) <<'C'
FUNCTION(take, "mov -8(%rsp), %rax\n ret");
FUNCTION(step, "mov %rdi, -8(%rsp)\n jmp take@PLT");
C

# Each reads the carry in a way that is harder to see than an adc after the call.
# shellcheck disable=SC2016 # Assembly.
for reader in 'jump: jmp 2f\n ud2\n2: adc $0, %eax' 'rotation: rcl %eax' \
  'saved: pushf\n pop %rax\n and $1, %eax' 'join: 1: adc $0, %eax'; do
  check "carry-across-gate-${reader%%:*}" 3000 <<C
FUNCTION(keep, "push %rbx\n pop %rbx\n mov \$0, %eax\n ret");
FUNCTION(step, "xor %eax, %eax\n shr %edi\n jz 1f\n call keep@PLT\n ${reader#*:}\n ret\n1: adc \$0, %eax\n ret");
C
done

check carry-across-wrappers 3000 <<'C'
__asm__(".hidden keep, inner, outer\n.data\npointer: .quad keep");
FUNCTION(keep, "mov $0, %eax\n ret");
FUNCTION(inner, "jmp *pointer(%rip)");
FUNCTION(outer, "mov $7, %eax\n jmp inner");
FUNCTION(step, "xor %eax, %eax\n shr %edi\n jz 1f\n call outer\n1: adc $0, %eax\n ret");
C

check table-from-callee $((1500 * (1 + 2 + 30 + 40))) <<'C'
FUNCTION(choose, "test $2, %dil\n jz 1f\n lea second(%rip), %rbx\n1: ret");
FUNCTION(step, "push %rbx\n.cfi_def_cfa_offset 16\n lea first(%rip), %rbx\n call choose@PLT\n and $1, %edi\n"
         "mov (%rbx,%rdi,8), %rax\n jmp *%rax\n1: mov $1, %eax\n jmp 5f\n2: mov $2, %eax\n jmp 5f\n"
         "3: mov $30, %eax\n jmp 5f\n4: mov $40, %eax\n5: pop %rbx\n.cfi_def_cfa_offset 8\n ret\n"
         ".pushsection .data.rel.ro\n.balign 8\nfirst: .quad 1b, 2b\nsecond: .quad 3b, 4b\n.popsection");
C

# The change is far down a long path, in the callee of a callee.
check table-from-far-callee $((1500 * (1 + 2 + 30 + 40))) <<'C'
FUNCTION(choose, ".rept 200\n inc %eax\n.endr\n test %rbx, %rbx\n test $2, %dil\n jz 1f\n lea second(%rip), %rbx\n1: ret");
FUNCTION(middle, "call *choose@GOTPCREL(%rip)\n ret");
FUNCTION(step, "push %rbx\n.cfi_def_cfa_offset 16\n lea first(%rip), %rbx\n call middle@PLT\n and $1, %edi\n"
         "mov (%rbx,%rdi,8), %rax\n jmp *%rax\n1: mov $1, %eax\n jmp 5f\n2: mov $2, %eax\n jmp 5f\n"
         "3: mov $30, %eax\n jmp 5f\n4: mov $40, %eax\n5: pop %rbx\n.cfi_def_cfa_offset 8\n ret\n"
         ".pushsection .data.rel.ro\n.balign 8\nfirst: .quad 1b, 2b\nsecond: .quad 3b, 4b\n.popsection");
C

check index-from-unknown-callee $((3000 * (30 + 40))) <<'C'
FUNCTION(advance, "add $2, %ebx\n ret");
FUNCTION(step, "push %rbx\n.cfi_def_cfa_offset 16\n mov %edi, %ebx\n and $1, %ebx\n mov advance@GOTPCREL(%rip), %rax\n"
         "call *%rax\n lea table(%rip), %rdx\n mov (%rdx,%rbx,8), %rax\n jmp *%rax\n1: mov $1, %eax\n jmp 5f\n"
         "3: mov $30, %eax\n jmp 5f\n4: mov $40, %eax\n5: pop %rbx\n.cfi_def_cfa_offset 8\n ret\n"
         ".pushsection .data.rel.ro\n.balign 8\ntable: .quad 1b, 1b, 3b, 4b\n.popsection");
C

# They decode as sound code, with instructions that a jump could replace.
check constants-like-labels $((3000 * (0x1b8 + 0x2b8))) '"bytes-read"' <<'C'
FUNCTION(same, "mov %rdi, %rax\n ret");
FUNCTION(step, "and $1, %edi\n lea table(%rip), %rax\n mov (%rax,%rdi,8), %rax\n mov (%rax), %edi\n"
         "jmp *same@GOTPCREL(%rip)\n1: .byte 0xb8, 1, 0, 0, 0, 0xc3\n2: .byte 0xb8, 2, 0, 0, 0, 0xc3\n"
         ".pushsection .data.rel.ro\n.balign 8\ntable: .quad 1b, 2b\n.popsection");
C

# clang -Oz sets an argument so.
check pop-before-call $((6000 * 6)) <<'C'
FUNCTION(next, "lea 1(%rdi), %rax\n ret");
FUNCTION(step, "push $5\n.cfi_def_cfa_offset 16\n pop %rdi\n.cfi_def_cfa_offset 8\n call next@PLT\n ret");
C
expect_report pop-before-call.optimized 'any(.images[]; .figures.inlined_calls == 6000)'

check pointer-in-red-zone $((6000 * 7)) <<'C'
FUNCTION(seven, "mov $7, %eax\n ret");
FUNCTION(step, "mov seven@GOTPCREL(%rip), %rax\n mov %rax, -8(%rsp)\n lea -8(%rsp), %rax\n call *(%rax)\n ret");
C
