// What profiles say about one build of one image. Every kind of file is read into this form.
#pragma once

#include "common/base/table.h"
#include "common/model/counts.h"
#include "common/profile/outline.h"

// What the addresses of a recording count from. The numbers are part of the stored format.
enum space {
  SPACE_ADDRESSES,    // The image's virtual addresses.
  SPACE_FILE_OFFSETS, // From perf, until the file's program headers are at hand.
  SPACE_SYMBOLS,      // From fdata: see symbolic_address().
};

#define SYMBOL_SHIFT 32

static inline uint64_t symbolic_address(size_t symbol, uint32_t offset) {
  return (uint64_t)(symbol + 1) << SYMBOL_SHIFT | offset;
}

// What weights and fading have done to a recording. Zeros say that they have done nothing.
struct weighing {
  bool is_dated;     // Some of it comes from a file that has a time.
  uint64_t lightest; // The least weight below one that any of it was given, of WHOLE_FACTOR.
  // The sums of 1 - f and of 1 - f^2 over its plain samples, where f is what fading has left of
  // one. With LOSS_BITS. They tell how many samples of equal weight it is as good as.
  unsigned __int128 loss;
  unsigned __int128 loss_of_squares;
};

#define FACTOR_BITS 40
#define WHOLE_FACTOR ((uint64_t)1 << FACTOR_BITS)
#define LOSS_BITS 48

void weighing_add(struct weighing *to, const struct weighing *from);

struct recording {
  struct arena arena;
  text_vector paths;     // Sorted. BOLT's formats give none.
  struct bytes build_id; // May be empty.
  struct digest digest;  // Of the file, or zero.
  enum space space;
  struct counts counts;
  outlined_function_vector functions; // Of those that ran, if known.
  text_vector symbols;                // With SPACE_SYMBOLS.

  // As recorded, whatever their weight.
  uint64_t samples;
  uint64_t plain_samples; // Those of them that are in `counts.samples`.
  uint64_t branches;
  struct weighing weighing;

  bool translated;  // Some of it was taken on an output of bfarm, and led back to this original.
  bool is_misnamed; // It does not fit the build that it names.
  bool is_current;  // Its build is one of the batch's images, so it is stale for none.

  const char *build_path;     // Where this very build was found, or NULL.
  const char *output_path;    // Where an output of it was, which holds its code too, or NULL.
  index_vector files;         // The profile files that it comes from.
  size_t settled_size;        // How many records it had when they were last in order.
  size_t unsettled_functions; // How many at the end of `functions` have come since.
};
typedef VECTOR(struct recording *) recording_vector;

// `path` may be NULL.
struct recording *recording_new(const char *path, struct bytes build_id, enum space space);
void recording_free(struct recording *recording);
// Its first path, or else its build-id, for messages.
const char *recording_name(const struct recording *recording, struct arena *arena);
// Puts its vectors in order and removes repeats, with a result that depends on no earlier order.
void recording_settle(struct recording *recording);

static inline bool recording_has_digest(const struct recording *recording) {
  return recording->digest.low || recording->digest.high;
}

// perf keeps at most 20 bytes of a build-id, and used to pad shorter ones with zeros.
#define PERF_BUILD_ID_SIZE 20
bool same_build_id(struct bytes a, struct bytes b);
// The part that same_build_id() compares.
struct bytes significant_part(struct bytes build_id);

// Gives the counts room for fractions. What they say stays the same.
void counts_allow_fractions(struct counts *counts);
// The sum has fractions if either has.
void counts_append(struct arena *arena, struct counts *to, struct counts from);
void counts_normalize(struct counts *counts);

// A copy with other addresses. `map` gives zero for one that has no place, and so drops a record,
// except that a branch may keep only one of its ends.
typedef uint64_t address_mapping(const void *context, uint64_t address);
struct counts counts_remap(struct counts counts, address_mapping *map, const void *context,
                           struct arena *arena);

// One file's content, or the sum of many.
struct profile {
  struct arena arena;
  recording_vector recordings;
  text_vector warnings;
  uint64_t samples;         // Those in the kernel and in no image too.
  uint64_t unplaced_weight; // Of those, with their files' weights and fading.
  uint64_t branches;
  // When it was recorded, in seconds since 1970 UTC, or zero if that is not known. A sum has the
  // time of its newest part.
  uint64_t time;
  bool is_partial; // Its file is damaged or cut short, and this is what could be read.
  // By build: the index in `recordings`, plus one. It is emptied when they move.
  struct table indices;
};

// Takes the recording over, adding it to the one of the same build if there is one.
void profile_add(struct profile *profile, struct recording *recording);
// Moves everything, and leaves `from` empty.
void profile_absorb(struct profile *profile, struct profile *from);
// Settles every recording, and sorts them and the warnings.
void profile_settle(struct profile *profile);
// Removes the recordings and returns them, so that they can be changed and added again.
recording_vector profile_take(struct profile *profile);
void profile_free(struct profile *profile);

#define profile_warn(profile, ...)                                                                 \
  vector_push(&(profile)->arena, &(profile)->warnings, arena_format(&(profile)->arena, __VA_ARGS__))
