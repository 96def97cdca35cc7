// Calls and returns that land at an offset from the usual place.
#include "subjects.h"

#define FUNCTION(name, body)                                                                       \
  __asm__(".text\n.p2align 4\n.globl " #name "\n.type " #name ",%function\n" #name ":\n"           \
          ".cfi_startproc\n" body "\n.cfi_endproc\n.size " #name ",.-" #name "\n")

// The literal is an instruction too, which a copy would change.
#ifdef __x86_64__
#define STEP 2
FUNCTION(kept_slide, ".rept 8\n inc %edi\n.endr\n mov %edi, %eax\n ret");
FUNCTION(moved_literal, "pop %rdx\n mov (%rdx), %eax\n add $4, %rdx\n jmp *%rdx");
FUNCTION(kept_literal_user, "call moved_literal\n.long 0x90909090\n inc %eax\n ret");
FUNCTION(moved_skipper, "push %rax\n addq $1, 8(%rsp)\n pop %rax\n ret");
FUNCTION(kept_skipped, "mov $1, %eax\n call moved_skipper\n ret\n mov $2, %eax\n ret");
FUNCTION(moved_locator, "mov (%rsp), %rcx\n ret");
FUNCTION(kept_located, "call moved_locator\n1: mov number-1b(%rcx), %eax\n ret");
FUNCTION(moved_popper, "pop %rax\n ret");
FUNCTION(kept_text, "call moved_popper\n.ascii \"P\\220P\\0\\0\"");
#else
#define STEP 4
FUNCTION(kept_slide, "bti c\n.rept 8\n add w0, w0, 1\n.endr\n ret");
FUNCTION(moved_literal, "ldr w0, [x30], 4\n ret");
FUNCTION(kept_literal_user,
         "mov x9, x30\n bl moved_literal\n adr x1, .+8\n add w0, w0, 1\n ret x9");
FUNCTION(moved_skipper, "add x30, x30, 4\n ret");
FUNCTION(kept_skipped, "mov x9, x30\n mov w0, 1\n bl moved_skipper\n ret x9\n mov w0, 2\n ret x9");
FUNCTION(moved_locator, "mov x1, x30\n ret");
FUNCTION(kept_located, "mov x9, x30\n bl moved_locator\n1: ldr w0, [x1, number-1b]\n ret x9");
#endif
__asm__(".p2align 2\nnumber: .long 42");
char *kept_text(void);
int kept_located(void), kept_slide(int), kept_literal_user(void), kept_skipped(void);

APART int moved_slider(int steps) {
  return ((int (*)(int))((char *)kept_slide + STEP * steps))(0) + 1;
}

static APART int moved_peeker(void) {
  return *(unsigned char *)__builtin_return_address(0);
}
APART int kept_peeked(void) {
  int byte = moved_peeker();
  __asm__ volatile("nop");
  return byte;
}

// To note or to compare a return address needs nothing of the code there.
APART char *moved_tracer(void) {
  return (char *)__builtin_return_address(0) - 1;
}
APART int moved_traced(void) {
  return moved_tracer() != 0;
}

int main(void) {
  for (int steps = 0; steps < 8; steps++)
    printf("%d\n", moved_slider(steps));
  printf("%x %d %x %d\n", kept_literal_user(), kept_skipped(), kept_peeked(), moved_traced());
  printf("%d\n", kept_located());
#ifdef __x86_64__
  printf("%zu\n", strlen(kept_text()));
#endif
}
