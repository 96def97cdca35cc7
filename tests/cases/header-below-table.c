// arch: x86_64 aarch64
// flags: -static
// Zig's runtime finds the program headers through the ELF header that it expects just below them.
// The use of __ehdr_start keeps the real header from moving with the table.
#include <elf.h>
#include <stdio.h>
#include <sys/auxv.h>
extern const Elf64_Ehdr __ehdr_start;
int main(void) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_PHDR) - 1;
  printf("%.3s %.3s\n", __ehdr_start.e_ident + 1, header->e_ident + 1);
  printf("%d %d\n", (size_t)header + header->e_phoff == getauxval(AT_PHDR),
         header->e_phnum == getauxval(AT_PHNUM));
}
