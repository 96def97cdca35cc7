// arch: x86_64
// must-move: main
// One part of a function jumps to a label in the first bytes of the other.
#include <stdio.h>

#define START(name) ".p2align 4\n.type " #name ", @function\n" #name ": .cfi_startproc\n"
#define END(name) ".cfi_endproc\n.size " #name ", . - " #name "\n"
// Counts in %eax until %rdi is zero. The last jump may be to any pointer.
#define COUNTER(name)                                                                              \
  START(name)                                                                                      \
  "  xor %eax, %eax\n"                                                                             \
  "1: inc %eax\n test %rdi, %rdi\n jnz 3f\n.rept 40\n nop\n.endr\n"                                \
  "2: jmp *finish(%rip)\n" END(name)

// Keeps the start-up code away, whose bytes might pass for branches to here.
__asm__(".text\n" START(spacer) ".rept 200\n ret\n.endr\n" END(spacer));

// The second part adds a difference of labels to one of them.
__asm__(".text\n" COUNTER(by_difference)                                        //
        START(by_difference.cold)                                               //
        "3: lea 2b(%rip), %rcx\n dec %rdi\n add back(%rip), %rcx\n jmp *%rcx\n" //
        END(by_difference.cold)                                                 //
        ".data\nback: .quad 1b - 2b\n.text");

// The second part has no unwind record, but a table.
__asm__(".text\n" COUNTER(by_table) //
        "3: lea 4f(%rip), %rcx\n dec %rdi\n movslq 4(%rcx), %rdx\n add %rdx, %rcx\n jmp *%rcx\n"
        ".section .rodata\n.p2align 2\n4: .long 2b - 4b, 1b - 4b\n.text");

// The second part forms the label as the large code model does.
__asm__(".text\n" COUNTER(by_distance) //
        START(by_distance.cold)        //
        "3: lea 3b(%rip), %rcx\n movabs $_GLOBAL_OFFSET_TABLE_ - 3b, %rdx\n add %rdx, %rcx\n"
        "  dec %rdi\n movabs $1b@GOTOFF, %rdx\n add %rdx, %rcx\n jmp *%rcx\n" //
        END(by_distance.cold));

__asm__(".text\n" START(leave) "ret\n" END(leave));

int by_difference(long count), by_table(long count), by_distance(long count), leave(void);
int (*finish)(void) = leave;
int (*volatile counters[])(long) = {by_difference, by_table, by_distance};

int main(void) {
  long sum = 0;
  for (int i = 0; i < 900; i++)
    sum += counters[i % 3](i % 5);
  printf("%ld\n", sum);
}
