// Tables of loads that may fault, and of where to go on. The functions have switches too.
#include "subjects.h"

#include <signal.h>
#include <ucontext.h>

#ifdef __x86_64__
#define LOAD "movq (%1), %0"
#define PC(context) ((ucontext_t *)(context))->uc_mcontext.gregs[REG_RIP]
#else
#define LOAD "ldr %0, [%1]"
#define PC(context) ((ucontext_t *)(context))->uc_mcontext.pc
#endif

#define PROBE(name, section, entry)                                                                \
  APART long name(long *pointer, int which) {                                                      \
    long value = -1;                                                                               \
    __asm__ volatile("1: " LOAD "\n2:\n.pushsection " section "\n" entry "\n.popsection"           \
                     : "+&r"(value)                                                                \
                     : "r"(pointer));                                                              \
    SWITCH(which, value)                                                                           \
  }
#define SWITCH(which, value)                                                                       \
  switch (which) {                                                                                 \
  case 0:                                                                                          \
    return moved_leaf(value) + 1;                                                                  \
  case 1:                                                                                          \
    return moved_leaf(value + 9) * 3;                                                              \
  case 2:                                                                                          \
    return moved_leaf(value + 8) - 7;                                                              \
  case 3:                                                                                          \
    return moved_leaf(value + 7) ^ 5;                                                              \
  case 4:                                                                                          \
    return moved_leaf(value + 6) | 64;                                                             \
  case 5:                                                                                          \
    return moved_leaf(value + 5) << 2;                                                             \
  default:                                                                                         \
    return value;                                                                                  \
  }
#define LABEL(section, name)                                                                       \
  __asm__(".pushsection " section "\n.balign 8\n.globl " #name "\n.hidden " #name "\n" #name       \
          ":\n.popsection");
#define HIDDEN __attribute__((visibility("hidden")))

LEAF(moved_leaf)
APART long moved_switch(long value, int which){SWITCH(which, value)}

// These two become part of sections that hold other things.
#define NEAR ".rodata.near,\"a\""
#define POINTERS ".data.pointers,\"aw\""
LABEL(NEAR, near_table);
LABEL(POINTERS, pointer_table);
PROBE(kept_near, NEAR, ".long 1b - ., 2b - ., 77");
PROBE(kept_near_too, NEAR, ".long 1b - ., 2b - ., 78\n.fill 96");
PROBE(kept_pointer, POINTERS, ".quad 1b, 2b");
PROBE(kept_pointer_too, POINTERS, ".quad 1b, 2b");
LABEL("from_table,\"a\"", table_start);
PROBE(kept_from_table, "from_table,\"a\"", ".long 1b - table_start, 2b - table_start");
PROBE(kept_wide, "wide,\"a\"", ".balign 8\n.quad 1b - ., 2b - ., 0");
PROBE(kept_absolute, "absolute,\"aw\"", ".balign 8\n.quad 1b, 2b");

extern const int near_table[] HIDDEN, table_start[] HIDDEN;
extern const long __start_wide[], __start_absolute[], pointer_table[] HIDDEN;
volatile int two = 2;

APART long moved_search(const int *table, long place) {
  for (const int *entry = table; entry < table + 3 * two; entry += 3)
    if ((long)entry + entry[0] == place)
      return (long)(entry + 1) + entry[1];
  return 0;
}

APART void moved_handler(int number, siginfo_t *info, void *context) {
  long place = PC(context), next = moved_search(near_table, place);
  for (int i = 0; i < two; i++)
    if (pointer_table[2 * i] == place)
      next = pointer_table[2 * i + 1];
  const int *volatile from_table = table_start;
  const long *volatile wide = __start_wide, *volatile absolute = __start_absolute;
  if ((long)from_table + from_table[0] == place)
    next = (long)from_table + from_table[1];
  if ((long)wide + wide[0] == place)
    next = (long)(wide + 1) + wide[1];
  if (absolute[0] == place)
    next = absolute[1];
  if (!next)
    _exit(3);
  PC(context) = next;
}

int main(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = moved_handler, .sa_flags = SA_SIGINFO}, 0);
  long (*const probes[])(long *, int) = {kept_near,        kept_near_too,   kept_pointer,
                                         kept_pointer_too, kept_from_table, kept_wide,
                                         kept_absolute};
  for (long i = 0; i < 7; i++)
    printf("%ld %ld %ld\n", probes[i](&i, i), probes[i](0, i), moved_switch(i, i));
}
