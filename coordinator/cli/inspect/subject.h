// One file as `bfarm inspect` sees it: the image, its address map if bfarm wrote it, and whatever
// names its symbols and its debug information give to addresses.
#pragma once

#include "common/elf/symbols.h"
#include "common/model/address_map.h"
#include "common/profile/names.h"
#include "coordinator/image/debug_file.h"

// Where an image is.
struct location {
  const char *path;     // As the user knows it.
  const char *absolute; // By which workers are to open it.
  // The tree that it belongs to, in which its debug file may be, and its path there.
  const char *root;
  const char *inside;
};

// Of a file that is in no package.
static inline struct location plain_location(const char *path, const char *absolute) {
  return (struct location){path, absolute, "/", absolute + 1};
}

struct subject {
  struct arena arena;
  const char *path; // As the user gave it.
  const char *root;
  const char *inside;
  struct image_name name;
  struct image image;
  bool is_output; // Then it has a map and an index.
  struct address_map map;
  struct map_index *index;
  struct debug_file debug;
  function_name_vector names;
  relocation_vector relocations;
  symbol_vector imports; // The dynamic symbols, as `relocations` number them.
};

// Messages name the file. Only an opened subject is closed. The location's texts must outlast it.
bool subject_open(const struct location *location, struct subject *subject, struct error *error);
void subject_close(struct subject *subject);

// The address in the original that `address` stands for: itself, unless it is in a copy.
uint64_t subject_original(const struct subject *subject, uint64_t address);
// The moved function whose original holds `address`, or NULL.
const struct mapped_function *subject_moved_function(const struct subject *subject,
                                                     uint64_t address);
// The patch that overlaps `size` bytes of old code, or NULL.
const struct mapped_patch *subject_patch_in(const struct subject *subject, uint64_t address,
                                            uint64_t size);

// These take addresses of the original, and return text in `arena`, or NULL if nothing is known.
// "parse", or "parse+0x1c"
const char *subject_symbol_at(const struct subject *subject, uint64_t address, struct arena *arena);
// The symbol whose address the loader puts in a slot.
const char *subject_import_at(const struct subject *subject, uint64_t slot);

// The address in this file of a place as people write it: 0x1a2b, NAME, or NAME+0x1c.
bool subject_find(const struct subject *subject, const char *place, struct arena *arena,
                  uint64_t *address, struct error *error);

// Hexadecimal, with or without "0x".
bool parse_hexadecimal(const char *text, uint64_t *value);
