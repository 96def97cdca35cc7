#include "coordinator/manifest/placeholder.h"

#include <fnmatch.h>

#define ADVICE "with a command that does typical work, since only what it runs gets faster"

bool check_placeholders(const text_vector *train, struct error *error) {
  for (size_t i = 0; i < train->count; i++)
    if (!fnmatch(PLACEHOLDER_MARK "*", train->items[i], 0))
      return fail(
          error, "\"train\": item %zu is still the placeholder of `bfarm init`; replace it " ADVICE,
          i + 1);
  return true;
}

const char *old_placeholder_warning(const text_vector *train) {
  vector_each (command, train)
    if (fnmatch("* --help || true", *command, 0))
      return NULL;
  return train->count ? "\"train\" only asks for --help; replace that " ADVICE : NULL;
}
