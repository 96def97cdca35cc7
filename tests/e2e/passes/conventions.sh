#!/bin/bash
# No register, flag or stack slot is taken to be free because a calling convention says so.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"
# shellcheck source=tests/e2e/passes/passes.bash
. "$HERE/passes.bash"

cat >main.c <<'C'
long step(long);
int main(void) { long sum = 0; for (long i = 0; i < 6000; i++) sum += step(i); printf("%ld\n", sum); }
C

# check NAME EXPECTED <SOURCE: the source defines step(), whose results are summed.
check() {
  cat - main.c >"$1.c"
  for kind in pie no-pie; do
    compile "$1-$kind/program" "${CPPFLAGS[@]}" -include probe.h -s "-$kind" "-f$kind" <"$1.c"
    expect_equal "$("$1-$kind/program")" "$2" "the original's output for $1"
    rewrite "$1-$kind" "$1-$kind.shuffled" shuffle
    optimize "$1-$kind" "$1-$kind.optimized" 'eager: true'
    for variant in counting shuffled optimized; do
      expect_report "$1-$kind.$variant" '.images[0].functions.skipped == 0'
      expect_equal "$("$1-$kind.$variant/program")" "$2" "the output of $1-$kind.$variant"
    done
  done
}

# Every register is an argument, which the function in the middle hands on without naming it.
check registers $((6000 * 45)) <<'C'
FUNCTION(sum, "add %rcx, %rax\n add %rdx, %rax\n add %rsi, %rax\n add %rdi, %rax\n add %r8, %rax\n"
         "add %r9, %rax\n add %r10, %rax\n add %r11, %rax\n ret");
long sum(void), (*pointer)(void) = sum;
FUNCTION(middle, "push %rbx\n.cfi_def_cfa_offset 16\n call *pointer(%rip)\n pop %rbx\n.cfi_def_cfa_offset 8\n ret");
FUNCTION(step, "mov $1, %eax\n mov $2, %ecx\n mov $3, %edx\n mov $4, %esi\n mov $5, %edi\n mov $6, %r8d\n"
         "mov $7, %r9d\n mov $8, %r10d\n mov $9, %r11d\n jmp middle");
C

# The usual callee overwrites a register, which a guess may borrow. The other takes it as an argument.
declare -A arguments=([rax]=1 [rsi]=4 [r9]=7)
for register in "${!arguments[@]}"; do
  check "borrowed-$register" $((6000 * 45)) <<C
#define SUM "add %rcx, %rax\n add %rdx, %rax\n add %rsi, %rax\n add %rdi, %rax\n add %r8, %rax\n" \
  "add %r9, %rax\n add %r10, %rax\n add %r11, %rax\n ret"
FUNCTION(seldom, SUM);
FUNCTION(usual, "mov \$${arguments[$register]}, %$register\n" SUM);
long seldom(void), usual(void), (*pointer)(void);
FUNCTION(middle, "push %rbx\n.cfi_def_cfa_offset 16\n mov \$1, %eax\n mov \$2, %ecx\n mov \$3, %edx\n mov \$4, %esi\n"
         "mov \$5, %edi\n mov \$6, %r8d\n mov \$7, %r9d\n mov \$8, %r10d\n mov \$9, %r11d\n"
         "call *pointer(%rip)\n pop %rbx\n.cfi_def_cfa_offset 8\n ret");
long middle(void);
long step(long i) { pointer = i % 16 ? usual : seldom; return middle(); }
C
  tool objdump -d "borrowed-$register-pie.optimized/program" >listing
  grep -q "mov  *-0x8(%rsp),%$register\$" listing || fail "no guess borrows $register"
done

check carry-as-argument 3000 <<'C'
FUNCTION(take, "mov $-1, %eax\n inc %eax\n adc $0, %eax\n ret");
long take(void), (*pointer)(void) = take;
FUNCTION(step, "push %rbx\n.cfi_def_cfa_offset 16\n shr %edi\n call *pointer(%rip)\n pop %rbx\n.cfi_def_cfa_offset 8\n ret");
C

check carry-across-call 3000 <<'C'
FUNCTION(keep, "mov $0, %eax\n ret");
long keep(void), (*pointer)(void) = keep;
FUNCTION(step, "push %rbx\n.cfi_def_cfa_offset 16\n lea pointer(%rip), %rbx\n shr %edi\n call *(%rbx)\n"
         "adc $0, %eax\n pop %rbx\n.cfi_def_cfa_offset 8\n ret");
C

# A carry that the function sets itself comes from no call, so the image keeps its guesses.
for setter in 'bt %esi, %edi' 'mul %edi'; do
  name=own-carry-${setter//[^a-z]/}
  check "$name" 6000 <<C
FUNCTION(idle, "$setter\n mov \$0, %eax\n adc \$0, %eax\n ret");
FUNCTION(one, "mov \$1, %eax\n add \$0, %eax\n ret");
long one(void), idle(void), (*pointer)(void) = one, (*other)(void) = idle;
FUNCTION(step, "push %rbx\n.cfi_def_cfa_offset 16\n call *pointer(%rip)\n pop %rbx\n.cfi_def_cfa_offset 8\n ret");
C
  expect_report "$name-pie.optimized" '.images[0].figures.inlined_calls >= 6000'
done

# The table's index has no visible bound, so its clone would need a guard.
check carry-as-result 3000 <<'C'
FUNCTION(pick, "lea table(%rip), %rdx\n shr %esi\n jmp *(%rdx,%rdi,8)\n1: mov $0, %eax\n ret\n2: mov $0, %eax\n ret\n"
         ".pushsection .data.rel.ro\n.balign 8\ntable: .quad 1b, 2b\n.popsection");
FUNCTION(step, "push %rbx\n.cfi_def_cfa_offset 16\n mov %edi, %esi\n shr $3, %edi\n and $1, %edi\n call pick\n"
         "adc $0, %eax\n pop %rbx\n.cfi_def_cfa_offset 8\n ret");
C

check red-zone-across-jump $((6000 * 5999 / 2)) <<'C'
FUNCTION(take, "mov -8(%rsp), %rax\n ret");
long take(void), (*pointer)(void) = take;
FUNCTION(step, "mov %rdi, -8(%rsp)\n jmp *pointer(%rip)");
C

# What a switch leaves in its two registers is returned, and made into a distance by the caller.
check dispatch-as-result $((3000 * 2)) <<'C'
FUNCTION(pick, "and $1, %edi\n lea table(%rip), %rax\n movslq (%rax,%rdi,4), %rdx\n add %rdx, %rax\n jmp *%rax\n"
         ".Lfirst: ret\n.Lsecond: ret\n.pushsection .rodata\n.balign 4\ntable: .long .Lfirst - table, .Lsecond - table\n.popsection");
extern const int table[] __attribute__((visibility("hidden")));
struct pair { const char *target; long entry; } pick(long);
long step(long i) {
  struct pair left = pick(i);
  return left.target - (const char *)table - table[0] + left.entry - table[0];
}
C

check index-after-goto $((1500 * (0 + 1 + 2 + 3))) <<'C'
FUNCTION(step, "mov %edi, %eax\n and $3, %eax\n lea table(%rip), %rdx\n jmp *(%rdx,%rax,8)\n1: ret\n2: ret\n3: ret\n4: ret\n"
         ".pushsection .data.rel.ro\n.balign 8\ntable: .quad 1b, 2b, 3b, 4b\n.popsection");
C

# The rest lie further from the call or the jump than a quick look reaches.
cat >far.h <<'C'
#define IDLE ".rept 100\n lea 1(%rdx), %rdx\n.endr\n"
#define ENTER "push %rbx\n.cfi_def_cfa_offset 16\n"
#define LEAVE "pop %rbx\n.cfi_def_cfa_offset 8\n ret\n"
FUNCTION(keep, "mov $0, %eax\n ret");
long keep(void), (*pointer)(void) = keep;
FUNCTION(low, "mov $1, %eax\n shr %edi\n jmp *pointer(%rip)");
C
CPPFLAGS+=(-include probe.h -include far.h)

check carry-read-late 3000 <<'C'
FUNCTION(step, ENTER "call low\n" IDLE "adc $0, %eax\n" LEAVE);
C

check carry-read-without-record 3000 <<'C'
__asm__(".text\n.Lunlisted: call low\n adc $0, %eax\n ret");
FUNCTION(step, "jmp .Lunlisted");
C

check carry-through-long-wrapper 3000 <<'C'
FUNCTION(wrapper, IDLE "jmp low");
FUNCTION(step, ENTER "xor %eax, %eax\n test %edi, %edi\n jz 1f\n call wrapper\n1: adc $0, %eax\n" LEAVE);
C

check operand-in-red-zone 0 <<'C'
FUNCTION(step, ENTER "lea -8(%rsp), %rbx\n lea keep(%rip), %rax\n mov %rax, (%rbx)\n xor %eax, %eax\n"
         IDLE "call *(%rbx)\n" LEAVE);
C

# Twenty entries that lead elsewhere seem to end the table. Its last case reads the carry.
check carry-in-hidden-case 3000 <<'C'
FUNCTION(elsewhere, ".Lelsewhere:\n.rept 32\n ret\n.endr");
FUNCTION(step, "lea table(%rip), %rdx\n mov %edi, %esi\n sub %edi, %esi\n add $21, %esi\n shr %edi\n"
         "movslq (%rdx,%rsi,4), %rcx\n lea (%rdx,%rcx), %rcx\n jmp *%rcx\n"
         "1: xor %eax, %eax\n ret\n2: mov $0, %eax\n adc $0, %eax\n ret\n"
         ".pushsection .rodata\n.balign 4\ntable: .long 1b - table\n"
         "n = 0\n.rept 20\n n = n + 1\n.long .Lelsewhere + n - table\n.endr\n.long 2b - table\n.popsection");
C

check base-changed-late $((3000 * (3 + 4))) <<'C'
__asm__(".text\n.Lhelper:" IDLE "lea second(%rip), %rbx\n ret");
FUNCTION(step, ENTER "lea first(%rip), %rbx\n call .Lhelper\n"
         "and $1, %edi\n movslq (%rbx,%rdi,4), %rcx\n add %rbx, %rcx\n jmp *%rcx\n"
         "1: mov $1, %eax\n jmp 5f\n2: mov $2, %eax\n jmp 5f\n3: mov $3, %eax\n jmp 5f\n4: mov $4, %eax\n5:" LEAVE
         ".pushsection .rodata\n.balign 4\nfirst: .long 1b - first, 2b - first\n"
         "second: .long 3b - second, 4b - second\n.popsection");
C

# A table lists twenty handlers that have no unwind records, and then the head of the loop.
check head-after-handlers 12000 <<'C'
FUNCTION(step, "xor %esi, %esi\n.Lhead: inc %esi\n lea table(%rip), %rdx\n imul $10, %esi, %eax\n and $16, %eax\n"
         "xor $16, %eax\n lea (%rax,%rax), %eax\n movslq (%rdx,%rax,4), %rcx\n add %rdx, %rcx\n jmp *%rcx");
__asm__(".text\n.Lhandlers:\n.rept 32\n mov %esi, %eax\n ret\n.endr\n"
        ".pushsection .rodata\n.balign 4\ntable:\nn = 0\n.rept 32\n.long .Lhandlers + 3 * n - table\n n = n + 1\n.endr\n"
        ".long .Lhead - table\n.popsection");
C
