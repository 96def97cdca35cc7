// arch: x86_64
// must-move: shift_by_zero scan_of_zero no_flags
// Both ways out of a branch start with an instruction that only seems to overwrite the flags or
// rax, so a counter that believes it changes the result. Where the processor lacks APX, a handler
// steps over those instructions: they are all six bytes long, and change nothing that is printed.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#define TRY(name, code)                                                                     \
  __asm__(".text\n.globl " #name "\n.type " #name ",@function\n" #name ": .cfi_startproc\n" \
          "movabs $0x1122334455667788, %rax\n mov $0, %ecx\n mov $0, %edx\n"                \
          "cmp %esi, %edi\n jb 1f\n" code "\n jmp 2f\n1:" code "\n"                         \
          "2: sete %cl\n setb %ch\n lea (%rax,%rcx), %rax\n ret\n"                          \
          ".cfi_endproc\n.size " #name ",.-" #name);                                        \
  long name(int, int);
#define ALL(X)                                                                              \
  X(shift_by_zero, "shl %cl, %rdx")                                                         \
  X(shift_by_width, "shl $32, %edx")                                                        \
  X(double_shift, "shld %cl, %rdx, %rax")                                                   \
  X(rotation, "rol $3, %edx")                                                               \
  X(bit_test, "bt $1, %edx")                                                                \
  X(increment, "inc %edx")                                                                  \
  X(empty_comparison, "repe cmpsb")                                                         \
  X(empty_load, "rep lodsq")                                                                \
  X(scan_of_zero, "bsf %rdx, %rax\n setz %dl\n add %edx, %edx")                             \
  X(conditional_move, "cmovo %rdx, %rax")                                                   \
  X(low_byte, "mov $1, %al")                                                                \
  X(low_half, "movzbw %dl, %ax")                                                            \
  X(no_flags, ".byte 0x62, 0xe2, 0xf4, 0x0c, 0xf2, 0xc2")   /* {nf} andn %rdx, %rcx, %r16 */ \
  X(high_result, ".byte 0x62, 0xe2, 0xf5, 0x08, 0xf7, 0xc2") /* shlx %rcx, %rdx, %r16 */     \
  X(high_integer, ".byte 0x62, 0xe1, 0xff, 0x08, 0x2d, 0xc0") /* vcvtsd2si %xmm0, %r16 */
ALL(TRY)
static void step_over(int number, siginfo_t *info, void *context) {
  ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 6;
}
int main(void) {
  sigaction(SIGILL, &(struct sigaction){.sa_sigaction = step_over, .sa_flags = SA_SIGINFO}, 0);
#define SHOW(name, code) printf(#name " %lx %lx %lx\n", name(1, 2), name(2, 2), name(3, 2));
  ALL(SHOW)
}
