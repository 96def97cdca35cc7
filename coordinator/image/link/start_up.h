// The dynamic tables that are made anew so that the loader has less to do (docs/start-up.md).
#pragma once

#include "coordinator/image/link/linker.h"

// What a change spares the loader each time that it loads the file, in the time of taken branches.
enum {
  GAIN_OF_PACKING = 1,        // For each relocation, of which it no longer reads 24 bytes.
  GAIN_OF_LOOKUP = 100,       // For each search of all objects for a symbol.
  GAIN_OF_FILTER = 10000,     // If none of a thousand searches passed a filter that all did before.
  LEAST_GAIN_OF_TABLES = 200, // For an output that has nothing else.
};

// Each guesses its gain from a few bounded reads of the image.
uint64_t guess_packing_gain(const struct image *image, const struct recipe *recipe); // relr.c
uint64_t guess_merging_gain(const struct image *image, const struct recipe *recipe); // merge.c
uint64_t guess_filter_gain(const struct image *image, const struct recipe *recipe,
                           bool frees_room); // filter.c

typedef VECTOR(Elf64_Rela) rela_vector;

// merge.c: reorders the table so that symbols of data are looked up less often, and returns the
// look-ups saved.
uint64_t merge_relocations(const struct image *image, rela_vector *relocations,
                           struct arena *arena);

// What packing adds to an image.
struct packing {
  struct bytes words;
  const struct section *strings;
  const struct section *needs;
  struct bytes new_strings;
  struct bytes new_needs;
};

// relr.c: takes the relocations that it packs out of the table, and returns how many they are.
uint64_t pack_relocations(struct linker *linker, rela_vector *relocations, struct packing *packing);
