// What the steps of link_image() share.
#pragma once

#include <stdatomic.h>

#include "common/base/directory.h"
#include "coordinator/image/link/link.h"
#include "coordinator/image/link/target.h"
#include "coordinator/image/output/container.h"

struct copy {
  uint64_t original;
  const struct fragment *fragment;
  uint64_t addresses[PIECE_COUNT];
  uint32_t patched_bytes;      // At the start of the original.
  atomic_bool is_out_of_reach; // Its pieces may be written by different threads.
};

// One piece of one copy, in the order of a section.
struct slot {
  uint32_t copy;
  uint32_t piece;
};
typedef VECTOR(struct slot) slot_vector;

struct placed_section {
  uint64_t address;
  uint64_t size;
  slot_vector slots;  // Either it is made of pieces...
  struct bytes bytes; // ...or it is given whole.
};

struct moved_entry {
  uint64_t original;
  uint64_t address;
};

struct linker {
  const struct link_job *job;
  const struct link_target *target;
  struct arena *arena;
  struct linked *linked;
  struct container *container;
  VECTOR(struct copy) copies; // By original address.
  struct directory copy_directory;
  struct placed_section sections[NEW_SECTION_COUNT];
  VECTOR(struct moved_entry) entries; // By original address.
  struct directory entry_directory;
};

// The copy of the function that holds `address`, or NO_INDEX.
uint32_t copy_at(const struct linker *linker, uint64_t address);

// order.c: the copies that are expected to run, in the order for NEW_HOT_TEXT.
index_vector order_functions(const struct linker *linker);

// place.c: addresses for code, and then for the data of the fragments.
void place_code(struct linker *linker);
void place_data(struct linker *linker);
void place_bytes(struct linker *linker, enum new_section section, uint64_t address,
                 struct bytes bytes);

// resolve.c. Once all is placed, tells where original addresses have gone, and fills in fix-ups.
void index_entries(struct linker *linker);
const struct moved_entry *find_entry(const struct linker *linker, uint64_t original);
bool apply_fixup(const struct linker *linker, const struct copy *copy, const struct fixup *fixup,
                 uint8_t *piece);

// redirect.c: changes to the input's own bytes.
void patch_input(struct linker *linker);
void patch_bytes(struct linker *linker, const struct copy *copy, enum patch_kind kind,
                 uint64_t address, struct bytes bytes);

// traps.c, once the entries are patched.
void trap_old_code(struct linker *linker);

// sframe.c, likewise. A table that cannot be extended stays, with a warning.
void place_sframe(struct linker *linker);

// write.c
bool write_sections(struct linker *linker, struct error *error);
