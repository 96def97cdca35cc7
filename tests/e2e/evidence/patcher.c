// A function is patched whose address takes a way that no search could follow. WAY picks how its
// page is opened. From FIRST_HARMLESS on, the program opens only memory of its own making.
#include "subjects.h"

#include <stdlib.h>
#include <sys/syscall.h>

#define FIRST_HARMLESS 20
#define ALL (PROT_READ | PROT_WRITE | PROT_EXEC)

#if WAY < FIRST_HARMLESS
#define victim kept_victim
#else
#define victim moved_victim
#endif

// Code that is writable from the start needs no opening.
#if WAY == 6
__attribute__((section(".data.hooks"))) long victim(long x);
#endif

// One way takes the right to execute from its page for a while, so it has that to itself.
#define ON_NEW_PAGE __attribute__((aligned(4096)))
ON_NEW_PAGE LEAF(victim)
ON_NEW_PAGE SPACER(spacer) LEAF(moved_bystander)

    APART long moved_caller(void) {
  long total = 0;
  for (long i = 0; i < 1000; i++)
    total += victim(i) + moved_bystander(i);
  return total;
}

APART char *by_way_of_text(void *address) {
  char text[32];
  snprintf(text, sizeof text, "%p", address);
  return (char *)strtoul(text, NULL, 16);
}

APART void *page_of(void *address) {
  return (void *)((uintptr_t)address & ~(uintptr_t)(sysconf(_SC_PAGESIZE) - 1));
}

APART void set_access(void *pages, int access) {
  if (mprotect(pages, 4096, access))
    abort();
}

APART void set_access_around(void *address, int access) {
  set_access(page_of(address), access);
}

APART void find_page(void *address, void **page) {
  *page = PAGE_OF(address);
}

APART void set_writable(void *pages, int is_writable) {
  set_access(pages, is_writable ? ALL : PROT_READ | PROT_EXEC);
}

#ifdef __x86_64__
#define JUMP(target) ".byte 0xe9; .long " #target " - . - 4"
#define BEHIND_JUMP(code) (code + 5 + *(int32_t *)(code + 1))
#else
#define JUMP(target) "b " #target
#define BEHIND_JUMP(code) (code + (*(int32_t *)code << 6 >> 4))
#endif
#define THUNK(name, target)                                                                        \
  long name(long x);                                                                               \
  __asm__(".pushsection .text; .balign 4; .globl " #name "; .type " #name ", %function; " #name    \
          ": .cfi_startproc; " JUMP(target) "; .cfi_endproc; .popsection");

#if WAY == 10
THUNK(inner_thunk, kept_victim)
THUNK(outer_thunk, inner_thunk)
#define NAMED outer_thunk
#elif WAY == 14
#define NAMED called_after_label()
APART char *called_after_label(void) {
  char *volatile code = &&call;
  if (!zero) {
#ifdef __x86_64__
    while (*code != (char)0xe8)
      code++;
#else
    while (*(uint32_t *)code >> 26 != 0x25)
      code += 4;
#endif
    return BEHIND_JUMP(code);
  }
call:
  zero = victim(1);
  return NULL;
}
#else
#define NAMED victim
#endif

APART void open_position(char *buffer, unsigned position) {
  unsigned size = sysconf(_SC_PAGESIZE);
  mprotect(buffer + (position - position % size), size, OPEN);
}

int usual_access = ALL;
char arena[3 * 4096];

APART void patch(char *code) {
#if WAY == 0 || WAY == 14
  mprotect(PAGE_OF(code), 4096, ALL);
#elif WAY == 1
  set_access_around(code, ALL);
#elif WAY == 2
  mprotect(code - (uintptr_t)code % sysconf(_SC_PAGESIZE), 4096, usual_access);
#elif WAY == 3
  syscall(SYS_mprotect, page_of(code), 4096, ALL);
#elif WAY == 4
  set_access(PAGE_OF(code), PROT_READ | PROT_WRITE);
#elif WAY == 5 && defined __x86_64__
  long number = SYS_mprotect;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(PAGE_OF(code)), "S"(4096L), "d"((long)ALL)
                   : "rcx", "r11", "memory");
#elif WAY == 5
  register void *page __asm__("x0") = PAGE_OF(code);
  __asm__ volatile("mov x1, 4096; mov x2, %1; mov x8, %2; svc 0"
                   : "+r"(page)
                   : "i"(ALL), "i"(SYS_mprotect)
                   : "x1", "x2", "x8", "memory");
#elif WAY == 7
  set_access_around(code, OPEN);
#elif WAY == 8
  void *pages;
  find_page(code, &pages);
  set_writable(pages, 1);
#elif WAY == 9
  uintptr_t start = (uintptr_t)code, size = sysconf(_SC_PAGESIZE);
  if (start % size)
    start -= start % size;
  mprotect((void *)start, size, ALL);
#elif WAY == 10
  code = BEHIND_JUMP(code);
  code = BEHIND_JUMP(code);
  mprotect(PAGE_OF(code), 4096, ALL);
#elif WAY == 11
  mprotect(PAGE_OF(code - 1), 8192, ALL);
#elif WAY == 12
  int bits = __builtin_ctz(getpagesize());
  mprotect((void *)((uintptr_t)code >> bits << bits), 4096, ALL);
#elif WAY == 13
  uintptr_t size = getpagesize();
  for (uintptr_t i = 0; i < size / 4096; i++)
    mprotect((char *)PAGE_OF(code) + i * size, size, ALL);
#elif WAY == 20
  code = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  set_access(code, ALL);
#elif WAY == 21
  uintptr_t size = sysconf(_SC_PAGESIZE);
  code = (char *)(((uintptr_t)malloc(2 * size) + size - 1) & ~(size - 1));
  mprotect(code, 4096, ALL);
#elif WAY == 22
  code = arena + 4096;
  mprotect(PAGE_OF(code), 4096, ALL);
#elif WAY == 23
  code = malloc(sizeof returns_seven);
  set_access_around(code, PROT_READ | PROT_WRITE);
#elif WAY == 24
  code = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(PAGE_OF(code), 4096, getenv("NO_CODE") ? PROT_READ | PROT_WRITE : ALL);
  code = by_way_of_text(code);
#elif WAY == 25
  code = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  open_position(code, 0);
#endif
  memcpy(code, returns_seven, sizeof returns_seven);
  if (WAY == 4)
    set_access(PAGE_OF(code), PROT_READ | PROT_EXEC);
  __builtin___clear_cache(code, code + sizeof returns_seven);
}

int main(void) {
  long before = moved_caller();
  patch(by_way_of_text(NAMED));
  printf("%ld %ld\n", before, moved_caller());
}
