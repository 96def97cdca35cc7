// Functions as BOLT names them. A global one keeps its symbol. A local one is NAME/N, and also
// NAME/FILE/N, where N counts from one among those that would otherwise be alike, by address.
#pragma once

#include "common/profile/names.h"

struct bolt_names {
  function_name_vector by_text;    // All names.
  function_name_vector by_address; // Without those that give a file.
};

struct bolt_names bolt_names_of(const struct image *image, struct arena *arena);
// NULL if there is none.
const struct function_name *bolt_name_find(const struct bolt_names *names, const char *text);
