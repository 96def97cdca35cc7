// The names that an image's symbols give to its functions. A stripped image has only its exports.
#pragma once

#include "common/elf/image.h"

struct function_name {
  uint64_t address;
  uint64_t size;
  const char *text;
};
// By address, one for each.
typedef VECTOR(struct function_name) function_name_vector;

// Among aliases it chooses alike in every build, stripped or not. Damaged tables give no names.
function_name_vector function_names(const struct image *image, struct arena *arena);

// The function that holds `address`, or NULL.
const struct function_name *function_name_around(const function_name_vector *names,
                                                 uint64_t address);
// For `outlined_function.name`.
uint32_t function_name_hash(const function_name_vector *names, uint64_t address);
