// The layout of the code that gives glibc's loader an index of symbols (worker/runtime/index), and
// what the linker tells it. This header is freestanding.
//
// The code starts with a jump, which the linker aims at the loader's own search. The entry follows,
// and the parameters come last. They give places as distances from themselves, so that nothing
// needs a relocation.
#pragma once

#include <stdint.h>

#define INDEX_TEXT_SECTION ".bfarm.text.index"
#define INDEX_STATE_SECTION ".bfarm.index"

enum {
  INDEX_ENTRY_OFFSET = 8,
  INDEX_FRAMES_OFFSET = 0x10000, // Where index.ld puts the unwind records.
};

// The parameters of glibc's do_lookup_x, which searches one scope for one symbol.
enum search_argument {
  SEARCH_NAME,
  SEARCH_HASH,
  SEARCH_OLD_HASH,
  SEARCH_REFERENCE,
  SEARCH_RESULT,
  SEARCH_SCOPE,
  SEARCH_START, // The position in the scope of the first object to look at.
  SEARCH_VERSION,
  SEARCH_FLAGS,
  SEARCH_SKIPPED,
  SEARCH_CLASS,
  SEARCH_REFERRER,
  SEARCH_ARGUMENTS,
};

// Private offsets of glibc, which worker/survey/search.c finds confirmed in each loader's code.
enum {
  SCOPE_COUNT_OFFSET = 8,
  REAL_OBJECT_OFFSET = 40,
};

struct index_parameters {
  int64_t state;     // A writable word that starts as zero.
  int64_t secure;    // __libc_enable_secure
  int64_t debug;     // _r_debug
  int64_t constants; // _rtld_global_ro
  uint64_t constants_size;
  uint64_t is_checking; // The testing form.
};
