// What the files of the container share: the plan of one output.
#pragma once

#include "common/base/numbers.h"
#include "common/elf/machine.h"
#include "coordinator/container/container.h"
#include "coordinator/container/patches.h"
#include "coordinator/container/section_table.h"

enum {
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

// Whole sections from the start of the input that change places together.
struct move {
  uint64_t from; // An address.
  struct extent to;
};

// How the start of the file comes to hold a longer table of program headers.
struct room {
  uint64_t base;        // The address of the input's ELF header.
  uint64_t growth;      // Bytes put before the input, which shift all its file offsets.
  uint64_t old_headers; // With growth: how many bytes at `base` are kept in a section.
  struct extent note;   // A build-id note, if the input has none that will do.
  struct move slid;     // .interp and the notes, which stay just after the headers.
  struct move evicted;  // The loader's tables that were in their way.
  uint64_t end;         // The output's offset of the end of headers, note and `slid`.
};

struct container {
  const struct image *image;
  const struct machine *machine;
  struct arena *arena;
  struct room room;
  bool is_interpreter;
  const Elf64_Phdr *last_load;
  uint64_t copied_size;  // The input's bytes up to here are copied as one piece.
  uint64_t stored_zeros; // Bytes by which an interpreter's last segment grows in the file.

  struct extent placed[NEW_SECTION_COUNT];
  struct extent padding; // Ends an interpreter on a page boundary.
  VECTOR(Elf64_Phdr) new_segments;
  uint64_t end_address;
  uint64_t end_offset;

  struct patches patches;
  uint64_t entry;
  struct section_table sections;
};

// Plans for `extra` more program headers, and one for a build-id note if need be.
bool room_plan(const struct image *image, uint64_t page, size_t extra, struct arena *arena,
               struct room *room, struct error *error);
// The move that takes the input's byte at `address` elsewhere, or NULL.
const struct move *room_move_of(const struct room *room, uint64_t address);
// Whether the tag's value is the address of a table that may be moved.
bool names_movable_table(int64_t tag);

// Where the next new section would go, and taking that place once its size is set.
struct extent next_extent(const struct container *container, uint32_t access, uint64_t alignment);
void claim_extent(struct container *container, uint32_t access, struct extent extent);

// Replaces an entry of the dynamic section.
void container_set_dynamic(struct container *container, size_t index, int64_t tag, uint64_t value);
// Whether the image is a dynamic loader, which the kernel maps by rules of its own.
bool is_interpreter(const struct image *image, struct arena *arena);

// Fill `sections`: the ELF header, the program headers and the section headers of the output.
void describe_segments(struct container *container);
void describe_sections(struct container *container);
uint32_t new_section_access(enum new_section section);
