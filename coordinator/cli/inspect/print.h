// How `bfarm inspect` writes. Text from files never reaches the terminal as control characters.
#pragma once

#include "coordinator/cli/inspect/inspection.h"
#include "coordinator/text/json.h"

enum tint {
  TINT_NONE,
  TINT_HEADING,
  TINT_FAINT,
  TINT_WARM,
  TINT_HOT,
};

// One line, in colour if that is wanted.
void print_line(const struct inspection *inspection, enum tint tint, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// One row of a list of labelled facts.
void print_fact(const struct inspection *inspection, const char *label, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Warnings that each start with the path.
void warn_about(const char *path, const text_vector *warnings);

// "1,234,567"
const char *grouped(struct arena *arena, uint64_t number);
// "12.5%", and never "0.0%" or "100.0%" for what is only nearly so.
const char *share_of(struct arena *arena, uint64_t part, uint64_t whole);

// Prints the members after the version and the path of any file, and releases them.
void print_json(const struct inspection *inspection, json_t *members);

const char *piece_name(enum piece piece);

struct kind_words {
  const char *key;  // For JSON.
  const char *note; // For people.
};
const struct kind_words *patch_kind_words(enum patch_kind kind);
