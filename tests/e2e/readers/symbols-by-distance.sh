#!/bin/bash
# A program that takes a library's symbols to end where their strings start still finds them.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

seq -f 'int exported_%g(void) { return 1; }' 300 | compile in/libparts.so -fPIC -shared -O1
compile in/program -D_GNU_SOURCE -Lin -lparts "-Wl,-rpath,\$ORIGIN" <<'END'
#include <link.h>
#include <stdio.h>
#include <string.h>
int exported_7(void);
static ElfW(Addr) value_of(const ElfW(Dyn) *entry, long tag) {
  while (entry->d_tag != tag)
    entry++;
  return entry->d_un.d_ptr;
}
static int search(struct dl_phdr_info *image, size_t size, void *unused) {
  for (int i = 0; strstr(image->dlpi_name, "libparts") && i < image->dlpi_phnum; i++) {
    if (image->dlpi_phdr[i].p_type != PT_DYNAMIC)
      continue;
    const ElfW(Dyn) *tags = (void *)(image->dlpi_addr + image->dlpi_phdr[i].p_vaddr);
    const char *strings = (char *)value_of(tags, DT_STRTAB);
    for (ElfW(Sym) *symbol = (void *)value_of(tags, DT_SYMTAB); (char *)symbol < strings; symbol++)
      if (!strcmp(strings + symbol->st_name, "exported_7"))
        return image->dlpi_addr + symbol->st_value == (size_t)exported_7;
  }
  return 0;
}
int main(void) { printf("%d\n", dl_iterate_phdr(search, NULL) + exported_7()); }
END
rewrite in out shuffle
expect_report out 'all(.images[]; .status == "rewritten")'
expect_equal "$(run in/program) $(run out/program)" '2 2'
