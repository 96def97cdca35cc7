// Writing an output: what moving tables entails, the build-id, and then the bytes.
#include <stddef.h>
#include <unistd.h>

#include "common/model/address_map.h"
#include "common/writer/symbol_table.h"
#include "coordinator/image/output/layout.h"

enum {
  DIGEST_CHUNK = 64 << 10,
};

static uint64_t offset_in_input(const struct container *container, const uint8_t *data) {
  return (uint64_t)(data - container->image->file.bytes.data);
}

static void patch_integer(struct container *container, uint64_t offset, uint64_t value,
                          size_t size) {
  patches_add(&container->patches, offset, (struct bytes){(uint8_t *)&value, size});
}

static void place_last_sections(struct container *container) {
  room_keep_strings_after_symbols(container);
  // In their old order and at their old distances, since a tag or a header may span several.
  vector_sort(&container->room.evicted);
  vector_each (move, &container->room.evicted) {
    struct extent extent = next_extent(container, PF_R, 1);
    uint64_t gap = (move->from - extent.address) % move->to.alignment;
    move->to.address = extent.address + gap;
    move->to.offset = extent.offset + gap;
    claim_extent(container, PF_R,
                 (struct extent){move->to.address, move->to.offset, move->to.size + move->extension,
                                 move->to.alignment});
  }
  // Older kernels write zeros after an interpreter's last byte, and fail if that page is read-only.
  if (container->is_interpreter) {
    struct extent *padding = &container->padding;
    *padding = next_extent(container, PF_R, 1);
    padding->size = align_up(padding->address, container->machine->largest_page) - padding->address;
    claim_extent(container, PF_R, *padding);
  }
}

static void follow_moved_tables(struct container *container) {
  const struct image *image = container->image;
  for (size_t i = 0; i < image->dynamic.count; i++) {
    const Elf64_Dyn *entry = &image->dynamic.items[i];
    const struct move *move = room_move_of(&container->room, entry->d_un.d_ptr);
    if (move && names_movable_table(entry->d_tag))
      container_set_dynamic(container, i, entry->d_tag,
                            move->to.address + (entry->d_un.d_ptr - move->from));
  }
}

// Dropping static relocations renumbers the sections among which GNU ld puts them.
static void renumber_dynamic_symbols(struct container *container) {
  const struct section *table = image_section_of_type(container->image, SHT_DYNSYM);
  if (!table)
    return;
  index_vector numbers = section_table_renumbering(&container->sections, container->image);
  for (size_t i = 0; i < table->bytes.size / sizeof(Elf64_Sym); i++) {
    Elf64_Sym old;
    memcpy(&old, table->bytes.data + i * sizeof old, sizeof old);
    uint64_t offset = table->header.sh_offset + i * sizeof old;
    uint32_t section = old.st_shndx < numbers.count ? numbers.items[old.st_shndx] : 0;
    if (section && section != old.st_shndx)
      patch_integer(container, offset + offsetof(Elf64_Sym, st_shndx), section,
                    sizeof old.st_shndx);
  }
}

// The old ELF header now lies above the program headers: adding e_phoff wraps around to them.
static void aim_old_header(struct container *container) {
  patch_integer(container, offsetof(Elf64_Ehdr, e_phoff),
                sizeof(Elf64_Ehdr) - container->room.growth, sizeof(Elf64_Off));
  patch_integer(container, offsetof(Elf64_Ehdr, e_phnum), container->sections.segments.count,
                sizeof(Elf64_Half));
}

static void absorb(struct buffer *digests, const void *data, size_t size) {
  struct digest digest = digest_of((struct bytes){data, size});
  buffer_append(digests, &digest, sizeof digest);
}

// The input's digest stands for all that is copied, so only the new and changed bytes are read.
static bool derive_build_id(const struct container *container, const struct address_map *map,
                            int output, struct bytes *build_id, struct error *error) {
  const struct section_table *table = &container->sections;
  const struct patches *patches = &container->patches;
  struct buffer digests = {.arena = container->arena};
  absorb(&digests, &map->original_digest, sizeof map->original_digest);
  absorb(&digests, &table->header, sizeof table->header);
  absorb(&digests, table->segments.items, table->segments.count * sizeof(Elf64_Phdr));
  absorb(&digests, patches->list.items, patches->list.count * sizeof(struct patch));
  absorb(&digests, patches->contents.data, patches->contents.size);
  uint8_t chunk[DIGEST_CHUNK];
  for (size_t i = 0; i < NEW_SECTION_COUNT; i++) {
    const struct extent *extent = &container->placed[i];
    for (uint64_t done = 0; i != NEW_COUNTERS && done < extent->size; done += sizeof chunk) {
      size_t size = min_u64(extent->size - done, sizeof chunk);
      if (!read_exactly(output, extent->offset + done, chunk, size, error))
        return false;
      absorb(&digests, chunk, size);
    }
  }
  size_t size = container->room.note.size ? NEW_BUILD_ID_SIZE : container->image->build_id.size;
  struct digest whole = digest_of(buffer_bytes(&digests));
  struct buffer id = {.arena = container->arena};
  while (id.size < size)
    buffer_integer(&id, hash_of(&whole, sizeof whole, id.size), sizeof(uint64_t));
  *build_id = (struct bytes){id.data, size};
  return true;
}

// An added note supersedes the input's, which loses its type so that readers pass over it.
static void replace_build_id(struct container *container, struct bytes build_id) {
  struct bytes old = container->image->build_id;
  if (!old.size)
    return;
  uint64_t offset = offset_in_input(container, old.data);
  if (container->room.note.size)
    patch_integer(container, offset - BUILD_ID_NOTE_HEAD + offsetof(Elf64_Nhdr, n_type), 0,
                  sizeof(Elf64_Word));
  else
    patches_add(&container->patches, offset, build_id);
}

static bool copy_moved(const struct container *container, const struct move *move, int output,
                       struct error *error) {
  int input = container->image->file.descriptor;
  if (!move->to.size)
    return true;
  uint64_t from = offset_in_input(container, image_bytes_at(container->image, move->from).data);
  return copy_between_files(input, from, move->to.size, output, move->to.offset, error) &&
         patch_copy(&container->patches, input, from, move->to.size, output, move->to.offset,
                    error);
}

// Clears the place of the headers, and writes the added note.
static bool write_start(const struct container *container, struct bytes build_id, int output,
                        struct error *error) {
  const struct room *room = &container->room;
  size_t size = room->end - room->table;
  uint8_t *start = arena_array(container->arena, size, 1);
  if (room->note.size) {
    uint8_t *note = start + (room->note.offset - room->table);
    Elf64_Nhdr head = {sizeof ELF_NOTE_GNU, NEW_BUILD_ID_SIZE, NT_GNU_BUILD_ID};
    memcpy(note, &head, sizeof head);
    memcpy(note + sizeof head, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU);
    memcpy(note + BUILD_ID_NOTE_HEAD, build_id.data, NEW_BUILD_ID_SIZE);
  }
  return file_write_at(output, room->table, (struct bytes){start, size}, error);
}

static bool write_loaded(struct container *container, struct bytes build_id, int output,
                         struct error *error) {
  const struct room *room = &container->room;
  vector_sort(&container->patches.list);
  int input = container->image->file.descriptor;
  uint64_t from = room->shifted_from;
  if (!patch_copy(&container->patches, input, 0, from, output, 0, error) ||
      !patch_copy(&container->patches, input, from, container->copied_size - from, output,
                  from + room->shift, error) ||
      !write_start(container, build_id, output, error) ||
      !copy_moved(container, &room->slid, output, error))
    return false;
  vector_each (move, &room->evicted)
    if (!copy_moved(container, move, output, error))
      return false;
  return names_write(container, output, error);
}

bool container_copy_input(const struct container *container, int output, struct error *error) {
  int input = container->image->file.descriptor;
  uint64_t from = container->room.shifted_from;
  return copy_between_files(input, 0, from, output, 0, error) &&
         copy_between_files(input, from, container->copied_size - from, output,
                            from + container->room.shift, error);
}

bool container_finish(struct container *container, const struct address_map *map, int output,
                      struct bytes *build_id, struct error *error) {
  const struct image *image = container->image;
  struct section_table *table = &container->sections;
  if (!names_plan(container, map, error))
    return false;
  place_last_sections(container);
  *table = (struct section_table){.arena = container->arena,
                                  .source = image,
                                  .header = image->header,
                                  .unloaded_offset = container->end_offset};
  table->header.e_entry = container->entry;
  table->header.e_phoff = container->room.table;
  describe_segments(container);
  describe_sections(container);
  follow_moved_tables(container);
  renumber_dynamic_symbols(container);
  if (container->room.growth)
    aim_old_header(container);
  if (ftruncate(output, (off_t)container->end_offset))
    return fail_errno(error, "cannot write");
  if (!derive_build_id(container, map, output, build_id, error))
    return false;
  replace_build_id(container, *build_id);
  return write_loaded(container, *build_id, output, error) &&
         symbol_table_rewrite(table, image, map, error) &&
         section_table_write(table, output, error);
}
