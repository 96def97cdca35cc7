#!/bin/bash
# A program that takes a library's symbols, or its own, to end where their strings start still finds
# them, unless the library may meet an old ldconfig (see old-ldconfig.sh) and cannot look itself.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../../lib.sh"

seq -f 'int exported_%g(void) { return 1; }' 300 >parts.c
cat >program.c <<'END'
#define _GNU_SOURCE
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
  for (int i = 0; strstr(image->dlpi_name, IMAGE) && i < image->dlpi_phnum; i++) {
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
echo 'GLIBC_2.31 { newer; };' >newer.map
compile in/libparts.so -fPIC -shared -O1 -Wl,--version-script=newer.map parts.c <<<'int newer;'
compile in/libown.so '-DIMAGE="libown"' -Dmain=own -fPIC -shared -O1 parts.c <program.c
compile in/own -Lin -lown "-Wl,-rpath,\$ORIGIN" <<<'int own(void); int main(void) { own(); }'
compile in/program '-DIMAGE="libparts"' -Lin -lparts "-Wl,-rpath,\$ORIGIN" <program.c
compile in/fixed '-DIMAGE=""' -O1 -no-pie -rdynamic parts.c <program.c
rewrite in out shuffle
expect_report out 'all(.images[]; .status == "rewritten")'
expect_equal "$(run in/program) $(run out/program)" '2 2'
expect_equal "$(run in/own) $(run out/own)" '2 2'
expect_equal "$(run in/fixed) $(run out/fixed)" '2 2'

# A loop over _DYNAMIC may name only a later word of it, or start long after its address is formed.
cat >lister.c <<'END'
#include <link.h>
#include <stdio.h>
#include <string.h>
extern ElfW(Dyn) _DYNAMIC[] __attribute__((visibility("hidden")));
static const char *const names[] = {"exported_7", "exported_8"};
int main(int argc, char **argv) {
  char *symbols = NULL, *strings = NULL, *word;
  __asm__ volatile("lea _DYNAMIC + %c1(%%rip), %0\n.rept %c2\n nop\n.endr" : "=r"(word) : "i"(OFFSET), "i"(IDLE) : "memory");
  for (ElfW(Dyn) *entry = (void *)(word - OFFSET); entry->d_tag; entry++) {
    symbols = entry->d_tag == DT_SYMTAB ? (char *)entry->d_un.d_ptr : symbols;
    strings = entry->d_tag == DT_STRTAB ? (char *)entry->d_un.d_ptr : strings;
  }
  int count = 0;
  for (ElfW(Sym) *symbol = (void *)symbols; (char *)(symbol + 1) <= strings; symbol++)
    count += !strcmp(strings + symbol->st_name, names[argc & 1]);
  printf("%d\n", count);
}
END
compile listers/later -O1 -rdynamic -DOFFSET=8 -DIDLE=0 parts.c <lister.c
compile listers/far -O1 -rdynamic -DOFFSET=0 -DIDLE=100 parts.c <lister.c
rewrite listers listers-out shuffle
for program in later far; do
  expect_equal "$(run "listers/$program") $(run "listers-out/$program")" '1 1'
done
