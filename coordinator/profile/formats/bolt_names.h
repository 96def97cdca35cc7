// Functions as BOLT names them. A global one keeps its symbol. A local one is NAME/N, and also
// NAME/FILE/N, where N counts from one among those that would otherwise be alike, by address.
#pragma once

#include "common/elf/image.h"

struct bolt_name {
  uint64_t address;
  uint64_t size;
  const char *text;
};

struct bolt_names {
  VECTOR(struct bolt_name) by_text;    // All names.
  VECTOR(struct bolt_name) by_address; // Without those that give a file.
};

struct bolt_names bolt_names_of(const struct image *image, struct arena *arena);
// NULL if there is none.
const struct bolt_name *bolt_name_find(const struct bolt_names *names, const char *text);
const struct bolt_name *bolt_name_around(const struct bolt_names *names, uint64_t address);
