// What the programs of these tests share.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline, used))
#else
#define APART __attribute__((noipa))
#endif

typedef const unsigned char *bytes;

// Keeps one table from passing for the rest of another.
#define GAP(name) long name[40] = {1};

// A leaf with a loop, of less than 128 bytes when optimized. Each is different.
#define LEAF(name)                                                                                 \
  APART long name(long x) {                                                                        \
    long steps = __COUNTER__;                                                                      \
    for (; x > 1; steps++)                                                                         \
      x = x & 1 ? 3 * x + 1 : x >> 1;                                                              \
    return steps;                                                                                  \
  }

// Keeps what follows out of the ranges that are read before it.
#define SPACER(name)                                                                               \
  APART void name(void) {                                                                          \
    __asm__(".rept 512\nnop\n.endr");                                                              \
  }

#ifdef __x86_64__
static const unsigned char returns_seven[] = {0xb8, 7, 0, 0, 0, 0xc3, 0xcc, 0xcc};
#else
static const uint32_t returns_seven[] = {0xd28000e0, 0xd65f03c0};
#endif

#define PAGE_OF(pointer) ((void *)((uintptr_t)(pointer) & -(uintptr_t)4096))

// These hide a patcher, which would keep every function whose address is taken. Where nothing is
// written, the first is enough.
static volatile int zero;
#define OPEN ((PROT_READ | PROT_WRITE | PROT_EXEC) ^ zero)
#define HIDDEN_PAGE_OF(pointer) ((void *)((uintptr_t)PAGE_OF(pointer) ^ zero))
