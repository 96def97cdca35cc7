// What the files of the container share: the plan of one output.
#pragma once

#include "common/base/numbers.h"
#include "common/elf/machine.h"
#include "common/writer/patches.h"
#include "common/writer/section_table.h"
#include "coordinator/image/output/container.h"

enum {
  SMALLEST_PAGE = 4 << 10,
  NEW_BUILD_ID_SIZE = 20,
  BUILD_ID_NOTE_HEAD = sizeof(Elf64_Nhdr) + sizeof ELF_NOTE_GNU,
  BUILD_ID_NOTE_SIZE = BUILD_ID_NOTE_HEAD + NEW_BUILD_ID_SIZE,
};

// A range of the output.
struct extent {
  uint64_t address;
  uint64_t offset;
  uint64_t size;
  uint64_t alignment;
};

// A range of the input that changes places.
struct move {
  uint64_t from; // An address.
  struct extent to;
  uint64_t extension; // Bytes that are added after it.
};
typedef VECTOR(struct move) move_vector;

// How the file comes to hold a longer table of program headers.
struct room {
  uint64_t base;   // The address of the input's ELF header.
  uint64_t growth; // Bytes put before the input in memory.
  uint64_t shift;  // Bytes put into the file, before the input's byte at `shifted_from`.
  uint64_t shifted_from;
  uint64_t table;            // The output's offset of the program headers.
  uint64_t end;              // And of the end of what goes with them: `after`, `note` and `slid`.
  bool is_beyond;            // The table lies after all of the input.
  struct extent old_headers; // With growth.
  struct extent before;      // Padding that keeps strip and patchelf from misplacing things.
  struct extent after;
  struct extent note;  // A build-id note, if the input has none that will do.
  struct move slid;    // .interp and the notes, if they stay just after the headers.
  move_vector evicted; // One for each section that goes to the new segment.
};

static inline uint64_t room_offset_of(const struct room *room, uint64_t old_offset) {
  return old_offset + (old_offset >= room->shifted_from ? room->shift : 0);
}

// Whether the table of program headers starts a segment of its own.
static inline bool room_is_split(const struct room *room) {
  return room->table != sizeof(Elf64_Ehdr);
}

// Strippers close gaps in a file as far as alignments let them. This one keeps a table in place
// that lies beyond the input.
static inline uint64_t room_anchor(const struct room *room) {
  uint64_t alignment = SMALLEST_PAGE;
  while (alignment < room->table)
    alignment *= 2;
  return alignment;
}

// The offset up to which the first segment must reach.
static inline uint64_t room_end_in_front(const struct room *room) {
  return room->is_beyond ? 0 : room->end;
}

// Entries beyond the end of .dynsym, by which dladdr() names the copies.
struct copy_names {
  VECTOR(Elf64_Sym) entries;
  // The tables that are extended for them. The last three may be NULL.
  const struct section *symbols;
  const struct section *versions;
  const struct section *gnu_hash;
  const struct section *hash;
};

struct container {
  const struct image *image;
  const struct machine *machine;
  struct arena *arena;
  const reference_vector *references;
  struct room room;
  struct copy_names names;
  bool is_interpreter;
  const Elf64_Phdr *last_load;
  const Elf64_Phdr *old_code; // The first executable segment.
  uint64_t copied_size;       // The input's bytes up to here are copied as one piece.
  uint64_t stored_zeros;      // Bytes by which an interpreter's last segment grows in the file.

  struct extent placed[NEW_SECTION_COUNT];
  struct extent padding; // Ends an interpreter on a page boundary.
  VECTOR(Elf64_Phdr) new_segments;
  uint64_t end_address;
  uint64_t end_offset;

  struct patches patches;
  uint64_t entry;
  struct section_table sections;
};

// Whether the image's code or data uses the section that starts at `address`.
bool is_pinned(const reference_vector *references, uint64_t address);
// Whether it uses _DYNAMIC.
bool reads_own_tables(const struct image *image, const reference_vector *references);
// Whether the section is a table that only headers and tags lead to.
bool is_free_to_move(const struct container *container, const struct section *table);

// Fills `room`, for `extra` more program headers and those that the room itself takes.
bool room_plan(struct container *container, size_t extra, struct error *error);
// The move that takes the input's byte at `address` elsewhere, or NULL.
const struct move *room_move_of(const struct room *room, uint64_t address);
// Sends the section to the new segment, if it is not going there already.
struct move *room_evict(struct room *room, const struct section *section, struct arena *arena);
// If one of .dynsym and the .dynstr directly after it is evicted, so is the other.
void room_keep_strings_after_symbols(struct container *container);
// Whether the tag's value is the address of a table that may be moved.
bool names_movable_table(int64_t tag);

// Where the next new section would go, and taking that place once its size is set.
struct extent next_extent(const struct container *container, uint32_t access, uint64_t alignment);
void claim_extent(struct container *container, uint32_t access, struct extent extent);

// Replaces an entry of the dynamic section.
void container_set_dynamic(struct container *container, size_t index, int64_t tag, uint64_t value);
// Whether the image is a dynamic loader, which the kernel maps by rules of its own.
bool is_interpreter(const struct image *image, struct arena *arena);
bool is_linked_with_glibc(const struct image *image);

// Fills `names` and evicts their tables. Then, once those are copied, extends them.
bool names_plan(struct container *container, const struct address_map *map, struct error *error);
bool names_write(struct container *container, int output, struct error *error);

// Fill `sections`: the ELF header, the program headers and the section headers of the output.
void describe_segments(struct container *container);
void describe_sections(struct container *container);
uint32_t new_section_access(enum new_section section);
