// The `bfarm` of the portable folder: a static program that runs the real one on the loader and the
// libraries beside it.
//
// The kernel finds a loader only by an absolute path. Executing the loader as a command would make
// it /proc/self/exe, from which workers are started, and LD_LIBRARY_PATH would reach users'
// commands. So this maps the loader into its own process, and enters it as the kernel would have.
//
// PROGRAM's name holds a digest of all that is in the folder `lib`. So this file stands for the
// whole build in cache keys, and never starts another build's workers.
#include <alloca.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "common/base/self.h"

enum {
  MOST_SEGMENTS = 32,
  STACK_ALIGNMENT = 16,
};

struct loader {
  Elf64_Ehdr header;
  Elf64_Phdr segments[MOST_SEGMENTS];
  char *base;
};

static _Noreturn void give_up(const char *what, const char *path) {
  fprintf(stderr, "bfarm: cannot %s %s: %s\n", what, path, strerror(errno));
  if (errno == ENOENT || errno == ENOEXEC)
    fputs("Copy the portable folder whole, and start bfarm again after replacing it.\n", stderr);
  exit(EXIT_FAILURE);
}

static char *bundled(const char *name) {
  char own[PATH_MAX];
  char *path = NULL;
  if (!locate_own_executable(own) ||
      asprintf(&path, "%.*s/lib/%s", (int)(strrchr(own, '/') - own), own, name) < 0)
    give_up("find the folder of", started_as());
  if (access(path, R_OK))
    give_up("read", path);
  return path;
}

static bool read_headers(int file, struct loader *loader) {
  const Elf64_Ehdr *header = &loader->header;
  errno = ENOEXEC;
  if (pread(file, &loader->header, sizeof *header, 0) != sizeof *header ||
      memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phnum > MOST_SEGMENTS)
    return false;
  size_t size = header->e_phnum * sizeof *loader->segments;
  return pread(file, loader->segments, size, (off_t)header->e_phoff) == (ssize_t)size;
}

// Pages beyond the file's part are those of the reservation, and so already zero.
static bool map_segment(int file, char *base, const Elf64_Phdr *segment) {
  uint64_t page = getauxval(AT_PAGESZ);
  uint64_t before = segment->p_vaddr % page;
  uint64_t stored = before + segment->p_filesz;
  char *start = base + segment->p_vaddr - before;
  int access = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
               (segment->p_flags & PF_X ? PROT_EXEC : 0);
  if (mmap(start, stored, access, MAP_PRIVATE | MAP_FIXED, file,
           (off_t)(segment->p_offset - before)) == MAP_FAILED)
    return false;
  if (segment->p_memsz == segment->p_filesz)
    return true;
  memset(start + stored, 0, -stored % page);
  return !mprotect(start, before + segment->p_memsz, access);
}

static bool map_segments(int file, struct loader *loader) {
  const Elf64_Phdr *end = loader->segments + loader->header.e_phnum;
  uint64_t size = 0;
  for (const Elf64_Phdr *segment = loader->segments; segment < end; segment++)
    size = max_u64(size, segment->p_vaddr + segment->p_memsz);
  loader->base = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (loader->base == MAP_FAILED)
    return false;
  for (const Elf64_Phdr *segment = loader->segments; segment < end; segment++)
    if (segment->p_type == PT_LOAD && !map_segment(file, loader->base, segment))
      return false;
  return true;
}

static void load(const char *path, struct loader *loader) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0 || !read_headers(file, loader) || !map_segments(file, loader))
    give_up("load", path);
  close(file);
}

// A loader that finds its own entry point here takes its program from its arguments.
static uint64_t value_for_loader(const struct loader *loader, const Elf64_auxv_t *entry) {
  switch (entry->a_type) {
  case AT_PHDR:
    return (uintptr_t)loader->base + loader->header.e_phoff;
  case AT_PHNUM:
    return loader->header.e_phnum;
  case AT_ENTRY:
    return (uintptr_t)loader->base + loader->header.e_entry;
  default:
    return entry->a_un.a_val;
  }
}

static _Noreturn void jump(const void *entry, const uint64_t *stack) {
#if defined __x86_64__
  __asm__ volatile("mov %1, %%rsp; jmp *%0" : : "r"(entry), "r"(stack) : "memory");
#elif defined __aarch64__
  __asm__ volatile("mov sp, %1; br %0" : : "r"(entry), "r"(stack) : "memory");
#else
#error "The starter does not know how to enter a loader on this architecture."
#endif
  __builtin_unreachable();
}

// The kernel lays out the number of arguments, the arguments, the environment and the auxiliary
// vector in a row. The new row differs in its first arguments and in the vector.
static _Noreturn void enter(const struct loader *loader, const char **first, size_t first_count,
                            char **arguments, size_t argument_count) {
  char **after = arguments + argument_count + 1;
  while (*after++)
    ;
  const Elf64_auxv_t *vector = (const Elf64_auxv_t *)after, *end = vector;
  while (end++->a_type != AT_NULL)
    ;
  size_t size = sizeof(uint64_t) + first_count * sizeof *first + sizeof *vector +
                (size_t)((const char *)end - (const char *)arguments);
  char *room = alloca(size + STACK_ALIGNMENT);
  uint64_t *stack = (uint64_t *)(room + -(uintptr_t)room % STACK_ALIGNMENT);
  *stack = first_count + argument_count;
  void *next = mempcpy(stack + 1, first, first_count * sizeof *first);
  Elf64_auxv_t *entry = mempcpy(next, arguments, (size_t)(after - arguments) * sizeof *after);
  *entry++ = (Elf64_auxv_t){AT_STARTED_AS, {getauxval(AT_EXECFN)}};
  for (; vector < end; vector++)
    *entry++ = (Elf64_auxv_t){vector->a_type, {value_for_loader(loader, vector)}};
  jump(loader->base + loader->header.e_entry, stack);
}

int main(int argc, char **argv) {
  // Whoever can link this file into a folder of their own would choose what runs.
  if (getauxval(AT_SECURE) || argc < 1) {
    fputs("bfarm: the portable build does not run set-uid, set-gid or with file capabilities\n",
          stderr);
    return EXIT_FAILURE;
  }
  // $ORIGIN is the program's folder, even if that has a colon in its name.
  const char *first[] = {bundled(LOADER), "--inhibit-cache", "--library-path", "$ORIGIN",
                         bundled(PROGRAM)};
  struct loader loader;
  load(first[0], &loader);
  enter(&loader, first, COUNT_OF(first), argv + 1, (size_t)argc - 1);
}
