// Writing an output: the patches, the chunks, a build-id from them, and then the headers.
#include <stddef.h>
#include <unistd.h>

#include "common/elf/symbols.h"
#include "common/writer/symbol_table.h"
#include "coordinator/image/output/layout.h"

enum {
  DIGEST_WINDOW = 64 << 10,
};

static uint64_t offset_in_input(const struct output *output, const uint8_t *data) {
  return (uint64_t)(data - output->image->file.bytes.data);
}

static void patch_integer(struct output *output, uint64_t offset, uint64_t value, size_t size) {
  patches_add(&output->patches, offset, (struct bytes){(uint8_t *)&value, size});
}

// Older kernels write zeros after an interpreter's last byte, and fail if that page is read-only.
static void pad_interpreter(struct output *output) {
  struct chunk padding = {.name = ".bfarm.padding", .alignment = 1};
  uint64_t address = output_next_address(output, &padding);
  padding.size = align_up(address, output->machine->largest_page) - address;
  output_add(output, padding);
}

// Dropping static relocations renumbers the sections among which GNU ld puts them.
static void renumber_dynamic_symbols(struct output *output) {
  const struct section *table = image_section_of_type(output->image, SHT_DYNSYM);
  if (!table)
    return;
  index_vector numbers = section_table_renumbering(&output->sections, output->image);
  for (size_t i = 0; i < table->bytes.size / sizeof(Elf64_Sym); i++) {
    Elf64_Sym old = symbol_entry(table->bytes, i);
    uint64_t offset = table->header.sh_offset + i * sizeof old;
    uint32_t section = old.st_shndx < numbers.count ? numbers.items[old.st_shndx] : 0;
    if (section && section != old.st_shndx)
      patch_integer(output, offset + offsetof(Elf64_Sym, st_shndx), section, sizeof old.st_shndx);
  }
}

// The old ELF header now lies above the program headers: adding e_phoff wraps around to them.
static void aim_old_header(struct output *output) {
  patch_integer(output, offsetof(Elf64_Ehdr, e_phoff), sizeof(Elf64_Ehdr) - output->room.growth,
                sizeof(Elf64_Off));
  patch_integer(output, offsetof(Elf64_Ehdr, e_phnum), output->sections.segments.count,
                sizeof(Elf64_Half));
}

static void absorb(struct buffer *digests, const void *data, size_t size) {
  struct digest digest = digest_of((struct bytes){data, size});
  buffer_append(digests, &digest, sizeof digest);
}

static bool absorb_chunk(struct buffer *digests, const struct chunk *chunk, int file,
                         struct error *error) {
  uint8_t window[DIGEST_WINDOW];
  for (uint64_t done = 0; done < chunk->size; done += sizeof window) {
    size_t size = min_u64(chunk->size - done, sizeof window);
    if (!read_exactly(file, chunk->offset + done, window, size, error))
      return false;
    absorb(digests, window, size);
  }
  return true;
}

// They are sorted by now, so the order in which they were made does not count.
static void absorb_patches(struct buffer *digests, const struct patches *patches) {
  struct arena scratch = {0};
  struct buffer all = {.arena = &scratch};
  vector_each (patch, &patches->list) {
    buffer_uleb(&all, patch->offset);
    buffer_counted(&all, (struct bytes){patches->contents.data + patch->content, patch->size});
  }
  absorb(digests, all.data, all.size);
  arena_release(&scratch);
}

// The input's digest stands for all that is copied, so only the new and changed bytes are read.
static bool derive_build_id(const struct output *output, const struct address_map *map, int file,
                            struct bytes *build_id, struct error *error) {
  const struct section_table *table = &output->sections;
  struct buffer digests = {.arena = output->arena};
  absorb(&digests, &map->original_digest, sizeof map->original_digest);
  absorb(&digests, &table->header, sizeof table->header);
  absorb(&digests, table->segments.items, table->segments.count * sizeof(Elf64_Phdr));
  absorb_patches(&digests, &output->patches);
  vector_each (chunk, &output->chunks)
    if (has_own_content(chunk) && !absorb_chunk(&digests, chunk, file, error))
      return false;
  size_t size = output->room.note.size ? NEW_BUILD_ID_SIZE : output->image->build_id.size;
  struct digest whole = digest_of(buffer_bytes(&digests));
  struct buffer id = {.arena = output->arena};
  while (id.size < size)
    buffer_integer(&id, hash_of(&whole, sizeof whole, id.size), sizeof(uint64_t));
  *build_id = (struct bytes){id.data, size};
  return true;
}

// An added note supersedes the input's, which loses its type so that readers pass over it.
static void retire_build_id(struct output *output) {
  struct bytes old = output->image->build_id;
  if (old.size && output->room.note.size)
    patch_integer(output,
                  offset_in_input(output, old.data) - BUILD_ID_NOTE_HEAD +
                      offsetof(Elf64_Nhdr, n_type),
                  0, sizeof(Elf64_Word));
}

// In its old place, and by a patch for a note that moves.
static bool replace_build_id(struct output *output, struct bytes build_id, int file,
                             struct error *error) {
  struct bytes old = output->image->build_id;
  if (!old.size || output->room.note.size)
    return true;
  uint64_t offset = offset_in_input(output, old.data);
  patches_add(&output->patches, offset, build_id);
  vector_sort(&output->patches.list);
  return file_write_at(file, room_offset_of(&output->room, offset), build_id, error);
}

static bool write_chunks(const struct output *output, int file, struct error *error) {
  if (ftruncate(file, (off_t)output->end_offset))
    return fail_errno(error, "cannot write");
  vector_each (chunk, &output->chunks)
    if (chunk->write ? !chunk->write(chunk, file, error)
                     : !file_write_at(file, chunk->offset, chunk->bytes, error))
      return false;
  return true;
}

// What only moves takes its patches along.
static bool copy_moved(const struct output *output, const struct chunk *chunk, int file,
                       struct error *error) {
  if (!chunk->replaces || has_own_content(chunk))
    return true;
  int input = output->image->file.descriptor;
  uint64_t from = offset_in_input(output, image_bytes_at(output->image, old_address(chunk)).data);
  return copy_between_files(input, from, chunk->size, file, chunk->offset, error) &&
         patch_copy(&output->patches, input, from, chunk->size, file, chunk->offset, error);
}

// Clears the place of the headers, and writes the added note.
static bool write_start(const struct output *output, struct bytes build_id, int file,
                        struct error *error) {
  const struct room *room = &output->room;
  size_t size = room->end - room->table;
  uint8_t *start = arena_array(output->arena, size, 1);
  if (room->note.size) {
    uint8_t *note = start + (room->note.offset - room->table);
    Elf64_Nhdr head = {sizeof ELF_NOTE_GNU, NEW_BUILD_ID_SIZE, NT_GNU_BUILD_ID};
    memcpy(note, &head, sizeof head);
    memcpy(note + sizeof head, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU);
    memcpy(note + BUILD_ID_NOTE_HEAD, build_id.data, NEW_BUILD_ID_SIZE);
  }
  return file_write_at(file, room->table, (struct bytes){start, size}, error);
}

// It describes only what is loaded, so it stays true when the file is stripped.
static bool write_header_copy(const struct output *output, int file, struct error *error) {
  Elf64_Ehdr header = output->sections.header;
  header.e_phoff = sizeof header;
  header.e_phnum = (Elf64_Half)output->sections.segments.count;
  header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
  return !room_is_split(&output->room) ||
         file_write_at(file, output->room.before.offset,
                       (struct bytes){(uint8_t *)&header, sizeof header}, error);
}

// Patches are written with the input's bytes around them, so this comes before any chunk.
static bool write_patches(struct output *output, int file, struct error *error) {
  vector_sort(&output->patches.list);
  int input = output->image->file.descriptor;
  uint64_t from = output->room.shifted_from;
  return patch_copy(&output->patches, input, 0, from, file, 0, error) &&
         patch_copy(&output->patches, input, from, output->copied_size - from, file,
                    from + output->room.shift, error);
}

static bool write_front(struct output *output, struct bytes build_id, int file,
                        struct error *error) {
  if (!replace_build_id(output, build_id, file, error) ||
      !write_start(output, build_id, file, error) || !write_header_copy(output, file, error) ||
      !copy_moved(output, &output->room.slid, file, error))
    return false;
  vector_each (chunk, &output->chunks)
    if (!copy_moved(output, chunk, file, error))
      return false;
  return true;
}

bool output_copy_input(const struct output *output, int file, struct error *error) {
  int input = output->image->file.descriptor;
  uint64_t from = output->room.shifted_from;
  return copy_between_files(input, 0, from, file, 0, error) &&
         copy_between_files(input, from, output->copied_size - from, file,
                            from + output->room.shift, error);
}

bool output_write(struct output *output, const struct address_map *map, int file,
                  struct bytes *build_id, struct error *error) {
  if (!place_tables(output, error))
    return false;
  if (output->is_interpreter)
    pad_interpreter(output);
  describe_headers(output);
  aim_tags(output);
  renumber_dynamic_symbols(output);
  if (output->room.growth)
    aim_old_header(output);
  retire_build_id(output);
  return write_patches(output, file, error) && clear_vacated(output, file, error) &&
         write_chunks(output, file, error) && derive_build_id(output, map, file, build_id, error) &&
         write_front(output, *build_id, file, error) &&
         symbol_table_rewrite(&output->sections, output->image, map, error) &&
         section_table_write(&output->sections, file, error);
}
