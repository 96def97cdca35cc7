// arch: x86_64 aarch64
// must-move: main
// The program finds an unloaded section of its own file by name, and maps it.
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

__asm__(".pushsection .assets, \"\", %progbits\n.balign 4096\n.asciz \"an asset\"\n.popsection");

int main(int argc, char **argv) {
  int file = open(argv[0], O_RDONLY);
  const char *image = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
  const Elf64_Ehdr *header = (const void *)image;
  const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);
  const char *names = image + sections[header->e_shstrndx].sh_offset;
  for (const Elf64_Shdr *each = sections; each < sections + header->e_shnum; each++)
    if (!strcmp(names + each->sh_name, ".assets"))
      return puts(mmap(NULL, each->sh_size, PROT_READ, MAP_PRIVATE, file, each->sh_offset)) < 0;
  return 1;
}
