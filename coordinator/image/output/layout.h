// What the files of this folder share: the plan of one output.
#pragma once

#include "common/elf/front.h"
#include "common/elf/machine.h"
#include "coordinator/image/output/output.h"
#include "coordinator/image/output/patches.h"

enum {
  NEW_BUILD_ID_SIZE = 20,
  BUILD_ID_NOTE_HEAD = sizeof(Elf64_Nhdr) + sizeof ELF_NOTE_GNU,
  BUILD_ID_NOTE_SIZE = BUILD_ID_NOTE_HEAD + NEW_BUILD_ID_SIZE,
  // Each run of patchelf adds program headers, and moves what is in their way. It does that
  // properly only for the loader's tables other than RELR, and only if no chunk follows them.
  CLEARANCE_FOR_PATCHELF = 16 * sizeof(Elf64_Phdr),
};

#define OLD_PREFIX ".bfarm.old"

static inline bool has_own_content(const struct chunk *chunk) {
  return chunk->bytes.size || chunk->write;
}

// Where the input has what the chunk replaces.
static inline uint64_t old_address(const struct chunk *chunk) {
  return chunk->replaces ? chunk->replaces->header.sh_addr : 0;
}

static inline bool is_tied_to_table(const struct chunk *chunk) {
  return chunk->follows || (chunk->replaces && !is_unwind_table(chunk->replaces));
}

// Chunks that must lie one after another.
struct chunk_group {
  struct chunk **items;
  size_t count;
};

// Addresses in one of the input's segments that nothing needs any more.
struct vacancy {
  uint64_t address;
  uint64_t end;
  const Elf64_Phdr *segment;
};
typedef VECTOR(struct vacancy) vacancy_vector;

// How the file comes to hold a longer table of program headers.
struct room {
  uint64_t base;   // The address of the input's ELF header.
  uint64_t growth; // Bytes put before the input in memory.
  uint64_t shift;  // Bytes put into the file, before the input's byte at `shifted_from`.
  uint64_t shifted_from;
  uint64_t table;           // The output's offset of the program headers.
  uint64_t end;             // And of the end of what goes with them: `after`, `note` and `slid`.
  size_t header_count;      // That the table can hold.
  bool is_beyond;           // The table lies after all of the input.
  struct chunk old_headers; // With growth.
  struct chunk before;      // A copy of the ELF header, if the table lies apart from the real one.
  struct chunk after;       // Padding that keeps strip and patchelf from misplacing things.
  struct chunk note;        // A build-id note, if the input has none that will do.
  struct chunk slid;        // .interp and the notes, if they stay just after the headers.
  VECTOR(const struct section *) evicted; // They were in the way.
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
  return power_of_two_from(max_u64(room->table, SMALLEST_PAGE));
}

// The offset up to which the first segment must reach.
static inline uint64_t room_end_in_front(const struct room *room) {
  return room->is_beyond ? 0 : room->end;
}

// Tables that nothing in the image uses, and that stay all the same. Either may be NULL.
struct tables_in_place {
  const struct section *strings;
  const struct section *symbols;
};

// Where the loader's tables can be packed anew.
struct stretch_of_tables {
  VECTOR(const struct section *) tables; // By address. None if they must stay as they are.
  uint64_t start;
  uint64_t end;
  uint64_t used_end; // Zero unless they have been packed.
};

struct output {
  const struct image *image;
  const struct machine *machine;
  struct arena *arena;
  const reference_vector *references;
  struct room room;
  bool is_interpreter;
  bool adds_segments;
  struct stretch_of_tables stretch;
  struct tables_in_place in_place;
  const Elf64_Phdr *last_load;
  const Elf64_Phdr *old_code; // The first executable segment.
  uint64_t copied_size;       // The input's bytes up to here are copied as one piece.
  uint64_t stored_zeros;      // Bytes by which an interpreter's last segment grows in the file.

  chunk_vector chunks; // In the order of their section headers.
  VECTOR(Elf64_Phdr) new_segments;
  uint64_t end_address;
  uint64_t end_offset;
  vacancy_vector vacated;
  vacancy_vector vacancies; // What is left of those, by address.

  struct patches patches;
  VECTOR(Elf64_Dyn) dynamic; // As patched so far, without the DT_NULL.
  struct section_table sections;
};

// output.c: puts the chunk after all that are placed, at an address of `remainder` modulo its
// alignment.
void place_chunk(struct output *output, struct chunk *chunk, uint64_t remainder);

// room.c: fills `room`, for `extra` more program headers and those that the room itself takes.
bool room_plan(struct output *output, size_t extra, struct error *error);
// The address up to which the first segment could grow.
uint64_t limit_of_first_segment(const struct image *image);

// tables.c: whether the image's code or data uses the section that starts at `address`.
bool is_pinned(const reference_vector *references, uint64_t address);
struct tables_in_place find_tables_in_place(const struct output *output);
bool must_stay(const struct output *output, const struct section *section);
uint64_t alignment_when_moved(const struct section *section);
// Places the evicted sections, and all chunks that float.
bool place_tables(struct output *output, struct error *error);
// Sends the section along as it is, unless a chunk replaces it already.
void move_table(struct output *output, const struct section *table);
// The chunk that takes the place of the input's byte at `address`, or NULL.
const struct chunk *chunk_replacing(const struct output *output, uint64_t address);

// vacancies.c: frees the room of a section that is replaced.
void vacate(struct output *output, const struct section *section);
// Puts the group into the vacancy that its first table has left, if it fits.
bool place_at_home(struct output *output, const struct chunk_group *group);
// Puts it into any vacancy, or else after all that is placed.
void place_anywhere(struct output *output, const struct chunk_group *group);
void cover_starts_of_segments(struct output *output);
bool clear_vacated(const struct output *output, int file, struct error *error);

// repack.c
struct stretch_of_tables find_stretch_of_tables(const struct output *output);
// Places the tables, and the chunks that join them, if there are such and as far as they fit.
bool repack_tables(struct output *output, struct error *error);
void vacate_rest_of_stretch(struct output *output);
void extend_first_segment_over_tables(struct output *output);

// dynamic.c: aims tags at the chunks that ask for them, and at those that replace their tables.
void aim_tags(struct output *output);

// Whether it is a library that may be installed beside a glibc before 2.31.
bool may_meet_old_ldconfig(const struct image *image, struct bytes strings);

// headers.c
Elf64_Phdr segment_over(uint32_t type, const struct chunk *chunk);
// Fills `sections` with the ELF header, the program headers and the section headers.
void describe_headers(struct output *output);
