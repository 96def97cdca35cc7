// arch: x86_64 aarch64
// library: yes
// flags: -Wl,-Bsymbolic-functions
// must-move: release
// As UCX does with the C library's brk and sbrk, a program overwrites the entries of a library's
// system call and of its thin caller. It must see the library's own calls of them.
#define _GNU_SOURCE
#include <sys/syscall.h>
#ifdef LIBRARY
__attribute__((noipa)) long enter(long argument) {
#ifdef __x86_64__
  long result = SYS_getuid;
  __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11");
#else
  register long number __asm__("x8") = SYS_getuid, result __asm__("x0");
  __asm__ volatile("svc 0" : "=r"(result) : "r"(number));
#endif
  return result * argument + 77;
}
__attribute__((noipa)) long thin(long argument) { return enter(argument) * 1001 + argument; }
long release(long count) {
  long sum = 0;
  for (long i = 0; i < count; i++) sum += thin(i) + enter(i);
  return sum;
}
#else
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
long release(long);
static long seen;
static long hook(long argument) { return seen += argument; }
static void install(const char *name) {
  char *entry = dlsym(RTLD_DEFAULT, name);
  long page = sysconf(_SC_PAGESIZE), target = (long)hook;
  mprotect((void *)((long)entry & -page), (long)entry % page + 16, PROT_READ | PROT_WRITE | PROT_EXEC);
#ifdef __x86_64__
  memcpy(entry, "\x48\xb8........\xff\xe0", 12); // mov $target, %rax; jmp *%rax
  memcpy(entry + 2, &target, 8);
#else
  memcpy(entry, "\x50\0\0\x58\0\2\x1f\xd6", 8); // ldr x16, .+8; br x16
  memcpy(entry + 8, &target, 8);
#endif
  __builtin___clear_cache(entry, entry + 16);
}
int main(int argc, char **argv) {
  release(1000);
  for (int i = 0; argc == 1 && i < 2; i++) {
    install(i ? "enter" : "thin");
    release(1000);
    printf("%ld\n", seen);
  }
}
#endif
