// Finds its dynamic section in the way that a macro picks, and counts the relative relocations of
// its own array. With ONLY_NAMES, it has no interest in them.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

#define APART __attribute__((noipa, unused)) static

char *words[900] = {[0 ... 899] = "word"};
extern const Elf64_Ehdr __ehdr_start;
static const char *const endings[] = {"", "\n"}; // It lies just below the dynamic section.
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

APART const Elf64_Phdr *segment(const Elf64_Phdr *headers, Elf64_Word type) {
  while (headers->p_type != type)
    headers++;
  return headers;
}

APART int find_by_type(struct dl_phdr_info *info, size_t size, void *found) {
  for (int i = 0; i < info->dlpi_phnum; i++)
    if (info->dlpi_phdr[i].p_type == PT_LOAD)
      kept.dlpi_phnum++;
  *(Elf64_Addr *)found = info->dlpi_addr + segment(info->dlpi_phdr, PT_DYNAMIC)->p_vaddr;
  return 1;
}

APART const Elf64_Ehdr *own_header(void) {
  return &__ehdr_start;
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
  struct dl_find_object object;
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
  return dynamic_among((void *)own_header() + own_header()->e_phoff);
#elif defined BY_ARGUMENT
  dl_iterate_phdr(find_by_type, &found);
  return found;
#elif defined BY_SYMBOL
  volatile int first = 0;
  return *endings[first] ? NULL : _DYNAMIC;
#elif defined BY_DLADDR
  dladdr(words, &info);
  return dynamic_among(info.dli_fbase + ((Elf64_Ehdr *)info.dli_fbase)->e_phoff);
#elif defined BY_OBJECT
  _dl_find_object(words, &object);
  return object.dlfo_link_map->l_ld;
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
  dladdr(words, &info);
  _dl_find_object(find_code, &object);
  return found && getauxval(AT_PAGESZ) && info.dli_fname && object.dlfo_eh_frame ? words[899]
                                                                                 : "nothing";
#endif
}

int main(void) {
#ifdef ONLY_NAMES
  puts(find());
#else
  Elf64_Xword tags[DT_NUM] = {0};
  for (const Elf64_Dyn *entry = find(); entry->d_tag; entry++)
    if (entry->d_tag < DT_NUM)
      tags[entry->d_tag] = entry->d_un.d_val;
  const Elf64_Rela *table = (const Elf64_Rela *)tags[DT_RELA]; // glibc has relocated the entry.
  int count = 0; // Of those with the same addend as the one before. Only the array has such a run.
  for (size_t i = 1; i < tags[DT_RELASZ] / sizeof *table; i++)
    count += table[i].r_addend && table[i].r_addend == table[i - 1].r_addend;
  printf("%d\n", count + 1);
#endif
}
