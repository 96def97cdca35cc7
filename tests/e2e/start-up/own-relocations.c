// Finds its dynamic section in the way that a macro picks, and counts the relative relocations of
// its own array. With ONLY_NAMES, it has no interest in them.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

#define APART __attribute__((noipa, unused)) static

char *words[900] = {[0 ... 899] = "word"};
extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));
static struct dl_phdr_info kept;

APART const Elf64_Dyn *dynamic_among(const Elf64_Phdr *headers) {
  const char *base = (const char *)headers - headers->p_vaddr; // The first is PT_PHDR.
  while (headers->p_type != PT_DYNAMIC)
    headers++;
  return (const Elf64_Dyn *)(base + headers->p_vaddr);
}

APART int find_code(struct dl_phdr_info *info, size_t size, void *found) {
  for (int i = 0; i < info->dlpi_phnum; i++)
    if (info->dlpi_phdr[i].p_type == PT_LOAD &&
        (Elf64_Addr)find_code - info->dlpi_addr - info->dlpi_phdr[i].p_vaddr <
            info->dlpi_phdr[i].p_memsz)
      *(const Elf64_Phdr **)found = info->dlpi_phdr;
  return 1;
}

APART int find_both(struct dl_phdr_info *info, size_t size, void *found) {
  for (int i = 0; i < info->dlpi_phnum; i++)
    if (info->dlpi_phdr[i].p_type == PT_LOAD)
      kept.dlpi_phnum++;
    else if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
      *(Elf64_Addr *)found = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
  return 1;
}

APART int keep(struct dl_phdr_info *info, size_t size, void *unused) {
  kept = *info;
  return 1;
}

APART void keep_headers(void) {
  dl_iterate_phdr(keep, NULL);
}

APART const void *find(void) {
  void *found = NULL;
  Dl_info info;
#if defined BY_CALLBACK
  dl_iterate_phdr(find_both, &found);
  return found;
#elif defined BY_CALLER
  dl_iterate_phdr(find_code, &found);
  return dynamic_among(found);
#elif defined BY_VARIABLE
  keep_headers();
  return dynamic_among(kept.dlpi_phdr);
#elif defined BY_VECTOR
  return dynamic_among((void *)getauxval(AT_PHDR));
#elif defined BY_HEADER
  return dynamic_among((void *)&__ehdr_start + __ehdr_start.e_phoff);
#elif defined BY_DLINFO
  dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &found);
  return ((struct link_map *)found)->l_ld;
#elif defined BY_DLADDR1
  dladdr1(words, &info, &found, RTLD_DL_LINKMAP);
  return ((struct link_map *)found)->l_ld;
#elif defined BY_DEBUG
  return _r_debug.r_map->l_ld;
#else
  dl_iterate_phdr(find_code, &found);
  return found && getauxval(AT_PAGESZ) ? words[899] : "nothing";
#endif
}

int main(void) {
#ifdef ONLY_NAMES
  puts(find());
#else
  Dl_info info;
  dladdr(words, &info);
  Elf64_Xword tags[DT_NUM] = {0};
  for (const Elf64_Dyn *entry = find(); entry->d_tag; entry++)
    if (entry->d_tag < DT_NUM)
      tags[entry->d_tag] = entry->d_un.d_val;
  const Elf64_Rela *table = (const Elf64_Rela *)tags[DT_RELA]; // glibc has relocated the entry.
  int count = 0;
  for (size_t i = 0; i < tags[DT_RELASZ] / sizeof *table; i++)
    count += (size_t)((char *)info.dli_fbase + table[i].r_offset - (char *)words) < sizeof words;
  printf("%d\n", count);
#endif
}
