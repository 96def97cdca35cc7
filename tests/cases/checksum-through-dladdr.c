// arch: x86_64 aarch64
// flags: -rdynamic
// must-move: main
// The program reads a function at the address that dladdr gives for it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

__attribute__((noipa)) long checked(long x) {
  return x % 3 ? x * 1000 : x / 7;
}

__attribute__((noipa)) unsigned sum_symbol(void *address) {
  Dl_info info;
  unsigned sum = 0;
  for (int i = 0, found = dladdr(address, &info); found && i < 16; i++)
    sum = sum * 31 + ((const unsigned char *)info.dli_saddr)[i];
  return sum;
}

int main(void) {
  printf("%ld %u\n", checked(5), sum_symbol(checked));
}
