// The switches that a manifest sets under "options".
#pragma once

#include <stdbool.h>
#include <stdint.h>

// X(constant, key under the manifest's "options", default, description)
#define SWITCHES(X)                                                                                \
  X(REORDER_BLOCKS, "reorder_blocks", true, "Lay blocks out so that hot paths fall through")       \
  X(SCORE_LAYOUTS, "ext_tsp", true,                                                                \
    "Choose that layout by its ext-TSP score, not just by the heaviest edges")                     \
  X(ALIGN_CODE, "align_code", true,                                                                \
    "Align hot loops, hot targets of jumps and often-called functions")                            \
  X(DUPLICATE_TAILS, "duplicate_tails", true,                                                      \
    "Repeat a few instructions instead of a hot jump to them")                                     \
  X(SPLIT_FUNCTIONS, "split_functions", true, "Move blocks that did not run out of the way")       \
  X(LEAVE_COLD_CODE, "leave_cold_code", true,                                                      \
    "With exact counts, copy no cold blocks that little hot code can follow")                      \
  X(CLONE_TABLES, "clone_jump_tables", true, "Give copies their own jump tables")                  \
  X(REDIRECT_LABELS, "redirect_labels", true,                                                      \
    "Put a jump to the copy after the old labels of computed gotos")                               \
  X(REMOVE_NOPS, "remove_nops", true, "Leave the compiler's padding out of copies")                \
  X(THREAD_JUMPS, "thread_jumps", true, "Aim branches past blocks that only jump on")              \
  X(CONDITIONAL_TAIL_CALLS, "conditional_tail_calls", true,                                        \
    "Let branches go straight to other functions")                                                 \
  X(ORDER_FUNCTIONS, "order_functions", true, "Place callers near their callees")                  \
  X(BYPASS_PLT, "bypass_plt", true, "Call other images through the GOT, not the PLT")              \
  X(REDIRECT_POINTERS, "redirect_pointers", true,                                                  \
    "Let a library call the copies of its own exports, past a test of their GOT slots")            \
  X(RETARGET_CALLS, "retarget_calls", true, "Aim the direct calls of old code at the copies")      \
  X(SPARE_ENTRIES, "spare_entries", true,                                                          \
    "With exact counts, put no jump at an old entry or label if the copy saves no more than that") \
  X(BIND_LOCALLY, "bind_locally", false,                                                           \
    "Call a library's own exports directly, so that nothing can interpose them")                   \
  X(HUGE_PAGES, "huge_pages", false, "Align hot text for 2 MiB pages")                             \
  X(TRAP_OLD_CODE, "trap_old_code", false,                                                         \
    "For testing: fill old code that cannot be reached with traps")                                \
  X(ATOMIC_COUNTERS, "atomic_counters", false, "Lose no counts to races, at a cost in speed")      \
  X(KEEP_BREAKPOINTS, "keep_breakpoints", true,                                                    \
    "In images with symbols or DWARF, do without the passes that make debuggers miss stops")       \
  X(INLINE_CALLS, "inline_calls", true,                                                            \
    "Put the frameless code of small callees into their hot callers")                              \
  X(PROMOTE_CALLS, "promote_calls", true,                                                          \
    "Also inline calls through pointers and the PLT, behind a test for the usual target")          \
  X(PROMOTE_CASES, "promote_cases", true, "Test for the usual case of a switch before its table")  \
  X(INDEX_SYMBOLS, "index_symbols", false,                                                         \
    "Let glibc's loader pass over the libraries that cannot define a symbol")                      \
  X(REMEMBER_CPUID, "remember_cpuid", true,                                                        \
    "Let a loader that gets that index ask the processor about its caches only once")              \
  X(CHECK_INDEX, "check_index", false,                                                             \
    "For testing: index symbols in every process, search the rest too, and stop at a difference")  \
  X(PACK_RELOCATIONS, "pack_relocations", true,                                                    \
    "Store relative relocations as RELR, in files that can meet no glibc before 2.36")             \
  X(ASSUME_NEW_GLIBC, "assume_new_glibc", false,                                                   \
    "Take it that no file meets a glibc before 2.36, and make packages ask for that")              \
  X(MERGE_RELOCATIONS, "merge_relocations", true,                                                  \
    "Put the relocations of each symbol of data together, so that it is looked up less often")     \
  X(WIDEN_FILTERS, "widen_filters", true,                                                          \
    "Give the Bloom filter of the dynamic symbols 32 bits for each")                               \
  X(EAGER, "eager", false,                                                                         \
    "For testing: copy, inline and promote wherever code ran, whatever it costs")

enum option_switch {
#define X(constant, key, initial, description) SWITCH_##constant,
  SWITCHES(X)
#undef X
  SWITCH_COUNT
};

struct switch_info {
  const char *key;
  bool initial;
  const char *description;
};
extern const struct switch_info switch_infos[SWITCH_COUNT];

typedef uint64_t switch_set; // One bit for each.
#define SWITCH_BIT(constant) ((switch_set)1 << SWITCH_##constant)
#define EVERY_SWITCH (~(switch_set)0)

switch_set default_switches(void);

static inline bool has_switch(switch_set switches, enum option_switch which) {
  return switches >> which & 1;
}
