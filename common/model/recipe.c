#include "common/model/recipe.h"

// The switches that need no counts, and so have a use in every mode.
#define BASIC_SWITCHES                                                                             \
  (SWITCH_BIT(REORDER_BLOCKS) | SWITCH_BIT(SPLIT_FUNCTIONS) | SWITCH_BIT(CLONE_TABLES) |           \
   SWITCH_BIT(REDIRECT_LABELS) | SWITCH_BIT(REMOVE_NOPS) | SWITCH_BIT(BYPASS_PLT) |                \
   SWITCH_BIT(HUGE_PAGES) | SWITCH_BIT(TRAP_OLD_CODE) | SWITCH_BIT(KEEP_BREAKPOINTS))

// The rates of memory are measured on stripped C++ programs, and rounded up. An optimized image
// needs more than its share if nearly all of its code ran.
const struct mode_info mode_infos[MODE_COUNT] = {
    [MODE_OPTIMIZE] =
        {
            .name = "optimize",
            .activity = "optimizing",
            .verdict = "It was optimized by bfarm.",
            .version_mark = "",
            .memory_per_byte = 3,
            .recipe.counts = COUNTS_FROM_PROFILE,
            .recipe.functions = COPY_WHAT_RAN,
            .recipe.order = ORDER_BY_COUNTS,
            .recipe.growth_percent = 50,
            .recipe.switches = ~SWITCH_BIT(ATOMIC_COUNTERS),
        },
    [MODE_INSTRUMENT] =
        {
            .name = "instrument",
            .activity = "instrumenting",
            .verdict = "It was instrumented by bfarm, and counts into $BFARM_PROFILE_DIR.",
            .version_mark = "~instrumented",
            .memory_per_byte = 7,
            .recipe.counts = COUNTS_ESTIMATED,
            .recipe.functions = COPY_ALL,
            .recipe.order = ORDER_BY_COUNTS,
            .recipe.adds_counters = true,
            .recipe.growth_percent = 400,
            // Calls can be promoted later only if their targets are counted now.
            .recipe.switches =
                BASIC_SWITCHES | SWITCH_BIT(ATOMIC_COUNTERS) | SWITCH_BIT(PROMOTE_CALLS),
        },
    [MODE_SHUFFLE] =
        {
            .name = "shuffle",
            .activity = "shuffling",
            .verdict = "It was shuffled by bfarm, as a test.",
            .version_mark = "~shuffled",
            .memory_per_byte = 6,
            .recipe.counts = COUNTS_NONE,
            .recipe.functions = COPY_ALL,
            .recipe.order = ORDER_AT_RANDOM,
            .recipe.growth_percent = 200,
            .recipe.switches = BASIC_SWITCHES | SWITCH_BIT(ORDER_FUNCTIONS) |
                               SWITCH_BIT(THREAD_JUMPS) | SWITCH_BIT(CONDITIONAL_TAIL_CALLS) |
                               SWITCH_BIT(BIND_LOCALLY) | SWITCH_BIT(INDEX_SYMBOLS) |
                               SWITCH_BIT(REMEMBER_CPUID) | SWITCH_BIT(CHECK_INDEX),
        },
};

RECORD_TYPE(recipe, UNSIGNED_FIELD(recipe, mode), UNSIGNED_FIELD(recipe, counts),
            UNSIGNED_FIELD(recipe, functions), UNSIGNED_FIELD(recipe, order),
            UNSIGNED_FIELD(recipe, seed), UNSIGNED_FIELD(recipe, adds_counters),
            UNSIGNED_FIELD(recipe, growth_percent), UNSIGNED_FIELD(recipe, switches));

struct recipe recipe_for(enum mode mode, uint64_t seed, switch_set wanted) {
  struct recipe recipe = mode_infos[mode].recipe;
  recipe.mode = mode;
  recipe.seed = seed;
  recipe.switches &= wanted;
  return recipe;
}

struct recipe default_recipe(enum mode mode) {
  return recipe_for(mode, 0, default_switches());
}

// docs/debugging.md says what each would cost.
void recipe_keep_breakpoints(struct recipe *recipe, enum debug_detail detail) {
  if (detail == DETAIL_FUNCTIONS)
    recipe->switches &= ~SWITCH_BIT(INLINE_CALLS);
  if (detail >= DETAIL_LINES)
    recipe->switches &=
        ~(SWITCH_BIT(LEAVE_COLD_CODE) | SWITCH_BIT(DUPLICATE_TAILS) | SWITCH_BIT(THREAD_JUMPS) |
          SWITCH_BIT(PROMOTE_CASES) | SWITCH_BIT(REMOVE_NOPS));
  else
    recipe->switches &= ~SWITCH_BIT(KEEP_BREAKPOINTS);
}
