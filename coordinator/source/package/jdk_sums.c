// The format is that of OpenJDK's libjimage/imageFile.hpp: a header, two tables with a word for
// each entry, the resources' locations, and the strings that their names are made of.
#include "coordinator/source/package/jdk_sums.h"

#include "common/base/file.h"
#include "common/base/numbers.h"

#define MAGIC 0xcafedada

struct header {
  uint32_t magic;
  uint32_t version;
  uint32_t flags;
  uint32_t resource_count;
  uint32_t table_length;
  uint32_t locations_size;
  uint32_t strings_size;
};

uint64_t jdk_index_size(struct bytes start) {
  struct header header;
  if (start.size < sizeof header)
    return 0;
  memcpy(&header, start.data, sizeof header);
  return header.magic == MAGIC ? sizeof header + 2 * sizeof(uint32_t) * header.table_length +
                                     header.locations_size + header.strings_size
                               : 0;
}

// The start of the component that ends at the slash `end`.
static const char *component_before(const char *path, const char *end) {
  while (end > path && end[-1] != '/')
    end--;
  return end;
}

// They lie in bin, in lib, and in a folder of lib for each virtual machine.
const char *jdk_modules_for(const char *path, struct arena *arena) {
  const char *slash = strrchr(path, '/');
  if (!slash)
    return NULL;
  const char *folder = component_before(path, slash);
  if (!bytes_start_with(text_bytes(folder), "bin/") &&
      !bytes_start_with(text_bytes(folder), "lib/")) {
    folder = folder > path ? component_before(path, folder - 1) : folder;
    if (!bytes_start_with(text_bytes(folder), "lib/"))
      return NULL;
  }
  return arena_format(arena, "%.*s" JDK_MODULES, (int)(folder - path), path);
}

// Each module has a list of sums. That of java.base is the resource fs_java.base_files, and a
// name's extension is a string of its own.
bool jdk_modules_hold_sums(const char *modules) {
  static const char stem[] = "\0fs_java";
  static const char extension[] = "\0base_files";
  struct mapped_file file;
  struct error ignored;
  if (!file_map(modules, &file, &ignored))
    return false;
  size_t size = min_u64(jdk_index_size(file.bytes), file.bytes.size);
  bool holds = size && memmem(file.bytes.data, size, stem, sizeof stem) &&
               memmem(file.bytes.data, size, extension, sizeof extension);
  file_unmap(&file);
  return holds;
}
