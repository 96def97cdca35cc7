// A recipe is everything besides an image and its profile that decides an output's bytes. Each mode
// of the manifest stands for one. Code asks the recipe what to do, never which mode it came from.
#pragma once

#include "common/model/switches.h"
#include "common/wire/record.h"

// Address maps store these numbers.
enum mode {
  MODE_OPTIMIZE,
  MODE_INSTRUMENT,
  MODE_SHUFFLE,
  MODE_COUNT,
};

enum count_origin {
  COUNTS_NONE,
  COUNTS_FROM_PROFILE,
  COUNTS_ESTIMATED, // From the shape of each function.
};

enum function_choice {
  COPY_WHAT_RAN,
  COPY_ALL,
};

// Of blocks and of functions, as far as the switches let either leave the compiler's order.
enum ordering {
  ORDER_BY_COUNTS,
  ORDER_AT_RANDOM,
};

struct recipe {
  enum mode mode; // For the address map to record.
  enum count_origin counts;
  enum function_choice functions;
  enum ordering order;
  uint64_t seed; // Of a random order.
  bool adds_counters;
  uint32_t growth_percent; // A forecast of the copies' size, against that of all old code.
  switch_set switches;     // Those that the user wants and the mode has a use for.
};
extern const struct record_type recipe_type;

// All that differs between modes.
struct mode_info {
  const char *name;
  const char *activity; // For showing progress.
  const char *verdict;  // What `bfarm inspect` says of an output.
  // Ends a package's version, so that one that is not optimized sorts before the one that is.
  const char *version_mark;
  uint64_t memory_per_byte; // What the coordinator needs for each byte of an input.
  struct recipe recipe;     // With every switch that the mode has a use for.
};
extern const struct mode_info mode_infos[MODE_COUNT];

struct recipe recipe_for(enum mode mode, uint64_t seed, switch_set wanted);
struct recipe default_recipe(enum mode mode);

// What a debugger can set breakpoints on in an image.
enum debug_detail {
  DETAIL_NONE,
  DETAIL_FUNCTIONS,
  DETAIL_LINES,
};

// Carries out `keep_breakpoints`: turns off what would make a debugger miss stops. That switch
// itself stays on only for DETAIL_LINES.
void recipe_keep_breakpoints(struct recipe *recipe, enum debug_detail detail);

static inline bool switch_on(const struct recipe *recipe, enum option_switch which) {
  return has_switch(recipe->switches, which);
}

static inline bool wants_index(const struct recipe *recipe) {
  return switch_on(recipe, SWITCH_INDEX_SYMBOLS) || switch_on(recipe, SWITCH_CHECK_INDEX);
}

static inline bool uses_profile(const struct recipe *recipe) {
  return recipe->counts == COUNTS_FROM_PROFILE;
}
