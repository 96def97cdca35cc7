// "Did you mean ...?" for keys, values, options and commands.
#pragma once

#include <stddef.h>

// Start with `struct suggestion suggestion = {.given = word}`, then offer each known word.
struct suggestion {
  const char *given;
  const char *nearest; // NULL while nothing offered is near enough to be a slip of the hand.
  size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *known);
