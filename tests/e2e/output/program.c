// Uses what an output moves: program headers, dynamic symbols, unwind tables and a large .bss.
#include <execinfo.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

extern const ElfW(Ehdr) __ehdr_start;
static volatile char large[1 << 26];
static __thread int counter = 3;

__attribute__((noinline)) static int depth(int left) {
  void *frames[16];
  int count = left ? depth(left - 1) : backtrace(frames, 16);
  large[sizeof large - 1] += (char)counter++;
  return count;
}

int main(void) {
  unsigned long headers = (unsigned long)&__ehdr_start + __ehdr_start.e_phoff;
  int agree = headers == getauxval(AT_PHDR) && __ehdr_start.e_phnum == getauxval(AT_PHNUM);
  int frames = depth(3);
  printf("%d %d %d\n", agree, frames > 4, large[sizeof large - 1]);
  return !agree;
}
