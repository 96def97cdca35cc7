#include "coordinator/image/debug/separate.h"

#include <errno.h>
#include <sys/stat.h>
#include <zlib.h>

#include "common/base/cursor.h"
#include "common/writer/patches.h"
#include "coordinator/files/path.h"
#include "coordinator/store/site.h"

#define DEBUG_FOLDER "usr/lib/debug"

enum {
  CHECKSUM_CHUNK = 64 << 10,
  LINK_ALIGNMENT = 4,
  FIRST_PAGE = 4 << 10,
};

struct debug_link {
  const char *name; // NULL if there is no link.
  uint32_t checksum;
};

static struct debug_link read_link(const struct image *image) {
  const struct section *section = image_section_named(image, DEBUG_LINK_SECTION);
  if (!section)
    return (struct debug_link){0};
  struct cursor cursor = cursor_over(section->bytes, DEBUG_LINK_SECTION);
  struct debug_link link = {.name = cursor_text(&cursor)};
  cursor_seek(&cursor, align_up(cursor.offset, LINK_ALIGNMENT));
  link.checksum = cursor_u32(&cursor);
  return cursor.failed || !*link.name || strchr(link.name, '/') ? (struct debug_link){0} : link;
}

static bool checksum_of(int file, uint32_t *checksum, struct error *error) {
  struct stat status;
  if (fstat(file, &status))
    return fail_errno(error, "cannot read");
  uint8_t chunk[CHECKSUM_CHUNK];
  *checksum = 0;
  for (uint64_t done = 0; done < (uint64_t)status.st_size; done += sizeof chunk) {
    size_t size = min_u64((uint64_t)status.st_size - done, sizeof chunk);
    if (!read_exactly(file, done, chunk, size, error))
      return false;
    *checksum = (uint32_t)crc32(*checksum, chunk, (unsigned)size);
  }
  return true;
}

static text_vector places_to_look(const struct image_job *job, struct debug_link link,
                                  struct arena *arena) {
  text_vector places = {0};
  if (job->image->build_id.size)
    vector_push(arena, &places,
                path_join(arena, DEBUG_FOLDER, debug_path_for(arena, job->image->build_id)));
  if (!link.name)
    return places;
  const char *folder = path_folder(arena, job->path);
  const char *folders[] = {folder, path_join(arena, folder, ".debug"),
                           path_join(arena, DEBUG_FOLDER, folder)};
  for (size_t i = 0; i < COUNT_OF(folders); i++)
    vector_push(arena, &places, path_join(arena, folders[i], link.name));
  return places;
}

static bool belongs_to(const struct image *debug, const struct image *image, struct debug_link link,
                       struct error *error) {
  uint32_t checksum;
  bool matches = image->build_id.size ? bytes_equal(debug->build_id, image->build_id)
                                      : checksum_of(debug->file.descriptor, &checksum, error) &&
                                            checksum == link.checksum;
  return matches || fail(error, "it belongs to another build");
}

static bool open_if_fitting(const char *path, const struct image *image, struct debug_link link,
                            struct image *debug, struct error *error) {
  if (!image_open(path, debug, error))
    return false;
  if (belongs_to(debug, image, link, error))
    return true;
  image_close(debug);
  return false;
}

bool debug_file_open(const struct image_job *job, struct arena *arena, struct image *debug,
                     struct error *objection) {
  struct debug_link link = read_link(job->image);
  text_vector places = places_to_look(job, link, arena);
  *objection = (struct error){0};
  vector_each (place, &places) {
    struct resolution found;
    bool exists = path_resolve(arena, job->root, *place, &found);
    if (!exists && is_mishap(errno))
      return fail_errno(objection, "cannot look for the debug file %s", *place);
    // A link may bear the name of the image itself.
    if (!exists || !strcmp(found.path, job->path))
      continue;
    if (open_if_fitting(path_join(arena, job->root, found.path), job->image, link, debug,
                        objection))
      return true;
    if (is_mishap(objection->cause))
      return fail_within(objection, "the debug file %s", *place);
    error_prefix(objection, "the debug file %s is not used", *place);
  }
  return false;
}

// The end of the headers and of the notes that follow them.
static uint64_t size_of_start(const struct section_table *output) {
  uint64_t size = output->header.e_phoff + output->segments.count * sizeof(Elf64_Phdr);
  vector_each (section, &output->sections) {
    const Elf64_Shdr *header = &section->header;
    uint64_t end = header->sh_offset + header->sh_size;
    if (header->sh_type == SHT_NOTE && header->sh_flags & SHF_ALLOC && end <= FIRST_PAGE)
      size = max_u64(size, end);
  }
  return size;
}

static bool add_loaded(const struct output_section *loaded, int output_file,
                       struct section_table *table, struct error *error) {
  struct output_section section = *loaded;
  Elf64_Shdr *header = &section.header;
  if (header->sh_type != SHT_NOTE) {
    header->sh_type = header->sh_type == SHT_NULL ? SHT_NULL : SHT_NOBITS;
  } else if (header->sh_offset + header->sh_size > table->unloaded_offset) {
    uint8_t *notes = arena_array(table->arena, header->sh_size, 1);
    if (!read_exactly(output_file, header->sh_offset, notes, header->sh_size, error))
      return false;
    section.bytes = (struct bytes){notes, header->sh_size};
  }
  vector_push(table->arena, &table->sections, section);
  return true;
}

static void empty_segment(Elf64_Phdr *segment, uint64_t kept) {
  if (segment->p_type == PT_LOAD && segment->p_offset < kept) {
    segment->p_filesz = min_u64(segment->p_filesz, kept - segment->p_offset);
  } else if (segment->p_type == PT_INTERP || segment->p_offset + segment->p_filesz > kept) {
    segment->p_offset = segment->p_align ? segment->p_vaddr % segment->p_align : 0;
    segment->p_filesz = 0;
  }
}

bool debug_file_begin(const struct section_table *output, const struct image_job *job,
                      const struct image *debug, int file, struct arena *arena,
                      struct section_table *table, struct error *error) {
  *table = (struct section_table){.arena = arena,
                                  .source = debug,
                                  .header = output->header,
                                  .unloaded_offset = size_of_start(output)};
  vector_append(arena, &table->segments, output->segments.items, output->segments.count);
  vector_each (segment, &table->segments) {
    empty_segment(segment, table->unloaded_offset);
  }
  vector_each (section, &output->sections) {
    bool is_first = section == output->sections.items;
    if ((is_first || section->header.sh_flags & SHF_ALLOC) &&
        !add_loaded(section, job->output, table, error))
      return false;
  }
  section_table_add_unloaded(table, debug);
  return copy_between_files(job->output, 0, table->unloaded_offset, file, 0, error);
}

bool debug_link_add(struct section_table *output, struct bytes build_id, int debug_file,
                    struct error *error) {
  uint32_t checksum;
  if (!checksum_of(debug_file, &checksum, error))
    return false;
  struct buffer link = {.arena = output->arena};
  buffer_text(&link, path_name(debug_path_for(output->arena, build_id)));
  buffer_align(&link, LINK_ALIGNMENT);
  buffer_integer(&link, checksum, sizeof checksum);
  section_table_put(output, DEBUG_LINK_SECTION, SHT_PROGBITS, buffer_bytes(&link))
      ->header.sh_addralign = LINK_ALIGNMENT;
  return true;
}
