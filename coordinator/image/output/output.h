// The ELF file around the new code. The input's bytes keep their addresses, and all that is added
// or replaced is a chunk. Chunks are planned one after another, and then the file is written once.
// schemas/output.md lists every difference between an input and its output.
#pragma once

#include "common/model/address_map.h"
#include "common/model/survey.h"
#include "common/writer/section_table.h"

// A piece of the output that is loaded. It becomes a section, and neighbours with the same access
// share a segment.
struct chunk {
  const char *name; // Unless it is replaced, an input's section of this name becomes .bfarm.old*.
  uint32_t type;    // Zero for SHT_PROGBITS.
  uint32_t access;  // PF_X, PF_W, or zero to be only read.
  uint64_t alignment;
  uint64_t entry_size; // For its section header.

  // The content: bytes, or `size` of them that `write` puts at `offset` once all has its address.
  // With neither it is zeros, or what the input has in the place that the chunk replaces.
  struct bytes bytes;
  uint64_t size;
  bool (*write)(const struct chunk *chunk, int file, struct error *error);
  void *context;

  // Whether it may lie anywhere, such as where a table has been that is replaced. Its address is
  // then known only when it is written.
  bool floats;
  // Whether it is to lie among the loader's tables, which are then all packed anew in their place.
  bool joins_tables;

  // A chunk may be tied to one of the input's tables for which is_free_to_move() holds. It then
  // floats too.
  const struct section *replaces; // It takes over the section's header, and the tags that name it.
  const struct section *follows;  // It lies directly after that table, which moves for this.

  // What is to point to it. Each may be zero.
  uint32_t segment_type; // The input's program headers of this type...
  bool needs_segment;    // ...and a new one, if it has none.
  int64_t tag;           // An entry of the dynamic section, for which can_set_tag() holds.
  bool is_entry;         // e_entry

  // Set by the output.
  uint64_t address;
  uint64_t offset;
  bool is_packed; // It does lie among the tables.
};
typedef VECTOR(struct chunk) chunk_vector;

struct output;

// Makes room for the program headers that the `expected` chunks need. If there are none, the output
// gains no segment, and all chunks join the tables. The survey's `references` say what must not
// move. Fails, with a reason for refusing the image, if there is no room.
struct output *output_new(const struct image *image, const reference_vector *references,
                          const chunk_vector *expected, struct arena *arena, struct error *error);

// The address that the chunk gets if it is added next. Its size and content may depend on that.
uint64_t output_next_address(const struct output *output, const struct chunk *chunk);
// An empty chunk is left out.
void output_add(struct output *output, struct chunk chunk);

// Replaces bytes of the input's code or data.
void output_patch(struct output *output, uint64_t address, struct bytes bytes);

// Copies the input's loaded bytes. Another thread may go on planning meanwhile.
bool output_copy_input(const struct output *output, int file, struct error *error);

// Writes all the rest: chunks, patches, headers, symbols for the copies in `map`, and a build-id.
bool output_write(struct output *output, const struct address_map *map, int file,
                  struct bytes *build_id, struct error *error);

// The output's sections, from when chunks are written.
struct section_table *output_sections(struct output *output);

// Whether the section is a table that only headers and tags lead to.
bool is_free_to_move(const struct output *output, const struct section *table);
// Whether the image's code finds its own tables through _DYNAMIC. A dynamic loader does not count,
// since it reads its own as it does all others.
bool inspects_own_tables(const struct output *output);
// Whether the dynamic section has, or can get, an entry with this tag.
bool can_set_tag(const struct output *output, int64_t tag);
void output_set_tag(struct output *output, int64_t tag, uint64_t value);
// How many entries the dynamic section can gain without losing any.
size_t count_spare_tags(const struct image *image);
bool output_adds_segments(const struct output *output);
// Whether the loader's tables lie in one stretch, in which they may slide.
bool can_repack_tables(const struct output *output);
// The bytes that are left there with the chunks so far. Negative if those do not all fit.
int64_t room_among_tables(const struct output *output);
// Whether the section is in the way of the program headers.
bool is_evicted(const struct output *output, const struct section *table);
bool first_segment_ends_with_tables(const struct image *image);
// True of programs and dynamic loaders, and false of libraries.
bool starts_at_entry(const struct output *output);
// Whether the image is a dynamic loader, which the kernel maps by rules of its own.
bool is_interpreter(const struct image *image, struct arena *arena);
bool is_linked_with_glibc(const struct image *image);
