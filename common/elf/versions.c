#include "common/elf/versions.h"

#include <stdlib.h>

const struct section *image_tagged_table(const struct image *image, int64_t tag, uint32_t type) {
  uint64_t address;
  if (!image_dynamic_value(image, tag, &address))
    return NULL;
  const struct section *table = image_section_at(image, address);
  struct bytes loaded = image_bytes_at(image, address);
  return table && table->header.sh_type == type && loaded.data == table->bytes.data &&
                 loaded.size >= table->bytes.size
             ? table
             : NULL;
}

static bool read_entry(const struct section *table, size_t offset, void *entry, size_t size) {
  if (offset > table->bytes.size || size > table->bytes.size - offset)
    return false;
  memcpy(entry, table->bytes.data + offset, size);
  return true;
}

static struct bytes dynamic_strings(const struct image *image) {
  const struct section *table = image_tagged_table(image, DT_STRTAB, SHT_STRTAB);
  return table ? table->bytes : (struct bytes){0};
}

static bool read_needs_of_file(const struct section *table, struct bytes strings, size_t offset,
                               const Elf64_Verneed *file, struct arena *arena,
                               version_need_vector *needs) {
  struct version_need need = {string_at(strings, file->vn_file), .offset = offset + file->vn_aux,
                              .file_offset = offset};
  for (size_t count = 1;; count++, need.offset += need.entry.vna_next) {
    // Damaged links could lead to the same entries over and over.
    if (needs->count >= table->bytes.size / sizeof need.entry ||
        !read_entry(table, need.offset, &need.entry, sizeof need.entry))
      return false;
    need.name = string_at(strings, need.entry.vna_name);
    if (!need.file || !need.name)
      return false;
    vector_push(arena, needs, need);
    if (!need.entry.vna_next)
      return count == file->vn_cnt;
  }
}

bool image_version_needs(const struct image *image, struct arena *arena,
                         version_need_vector *needs) {
  *needs = (version_need_vector){0};
  const struct section *table = image_tagged_table(image, DT_VERNEED, SHT_GNU_verneed);
  if (!table)
    return !image_has_tag(image, DT_VERNEED);
  struct bytes strings = dynamic_strings(image);
  Elf64_Verneed file;
  for (size_t offset = 0;; offset += file.vn_next) {
    if (!read_entry(table, offset, &file, sizeof file) || file.vn_version != VER_NEED_CURRENT ||
        !read_needs_of_file(table, strings, offset, &file, arena, needs))
      return false;
    if (!file.vn_next)
      return true;
  }
}

bool image_version_definitions(const struct image *image, struct arena *arena,
                               version_definition_vector *definitions) {
  *definitions = (version_definition_vector){0};
  const struct section *table = image_tagged_table(image, DT_VERDEF, SHT_GNU_verdef);
  if (!table)
    return !image_has_tag(image, DT_VERDEF);
  struct bytes strings = dynamic_strings(image);
  Elf64_Verdef entry;
  for (size_t offset = 0;; offset += entry.vd_next) {
    Elf64_Verdaux first;
    if (!read_entry(table, offset, &entry, sizeof entry) ||
        !read_entry(table, offset + entry.vd_aux, &first, sizeof first))
      return false;
    const char *name = string_at(strings, first.vda_name);
    if (!name)
      return false;
    vector_push(arena, definitions, {name, entry.vd_ndx});
    if (!entry.vd_next)
      return true;
  }
}

unsigned long latest_glibc_needed(const version_need_vector *needs) {
  static const char prefix[] = "GLIBC_2.";
  unsigned long latest = 0;
  vector_each (need, needs)
    if (!(need->entry.vna_flags & VER_FLG_WEAK) && !strncmp(need->name, prefix, strlen(prefix)))
      latest = max_u64(latest, strtoul(need->name + strlen(prefix), NULL, 10));
  return latest;
}
