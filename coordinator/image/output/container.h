// The ELF file around the new code: where new segments go, and how the headers come to list them.
// The input's bytes keep their addresses. Use: plan, place, write; then patch and finish.
// schemas/container.md lists every difference between an input and its output.
#pragma once

#include "common/elf/image.h"
#include "common/model/survey.h"

// In address order. Each kind of access gets one new segment.
enum new_section {
  NEW_HOT_TEXT,
  NEW_COLD_TEXT,
  NEW_RUNTIME_TEXT,
  NEW_COUNTERS, // Writable zeros, aligned and padded to the architecture's largest page.
  NEW_TABLES,
  NEW_EXCEPTIONS,
  NEW_EH_FRAME,     // Takes over the name; the old section is renamed.
  NEW_EH_FRAME_HDR, // The same, and PT_GNU_EH_FRAME is aimed at it or added.
  NEW_SFRAME,       // Takes over the name and the type, and any PT_GNU_SFRAME.
  NEW_RUNTIME_DATA,
  NEW_ADDRESS_MAP,
  NEW_SECTION_COUNT,
};

struct container;

// `counting` says whether NEW_COUNTERS will be placed. The survey's `references` say what must not
// move. Fails, with a reason for refusing the image, if there is no room for what is to be added.
struct container *container_plan(const struct image *image, const reference_vector *references,
                                 bool counting, struct arena *arena, struct error *error);

// Sections are placed in the order of the enum, so one's size may depend on its own address and
// on those before it: begin gives the address, and end takes the size. Any may be left out.
uint64_t container_begin(struct container *container, enum new_section section, uint64_t alignment);
void container_end(struct container *container, enum new_section section, uint64_t size);

// Where the bytes of a placed section are to be written in the output.
uint64_t container_offset(const struct container *container, enum new_section section);

// Replaces bytes of the input's code.
void container_patch(struct container *container, uint64_t address, struct bytes bytes);

// How a routine gets to run before the image's own code.
enum start_kind {
  START_AS_ENTRY,     // In place of e_entry: the stack is as the kernel leaves it.
  START_AS_INIT,      // As an initializer: a C function, to which glibc passes argc, argv and envp.
  START_AS_BARE_INIT, // The same, in a library whose loader may pass nothing.
};

struct start_hook {
  enum start_kind kind;
  uint64_t next; // What the routine displaces and must go on to, or zero.
};

// Fails, with a reason for refusing the image, if it offers no way.
bool container_find_start(struct container *container, struct start_hook *hook,
                          struct error *error);
void container_set_start(struct container *container, uint64_t address);

struct address_map;

// Copies the input's loaded bytes. Other threads may go on placing sections meanwhile.
bool container_copy_input(const struct container *container, int output, struct error *error);

// With those and the content of the new sections in `output` already, writes all the rest:
// the patches, the headers, symbols for the copies in `map`, and last a build-id from the content.
bool container_finish(struct container *container, const struct address_map *map, int output,
                      struct bytes *build_id, struct error *error);

// After container_finish(): the output's sections. Those that are not loaded may be changed, and
// written again with section_table_write().
struct section_table *container_sections(struct container *container);
