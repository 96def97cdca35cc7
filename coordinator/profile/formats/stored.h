// bfarm's own profile: the sum of any others, with the fingerprints that let it outlive its builds.
// schemas/stored-profile.md gives the format.
#pragma once

#include "common/base/error.h"
#include "coordinator/profile/recording/recording.h"
#include "coordinator/store/ownership/mark.h"

#define STORED_MAGIC "BFARMPRF"
#define STORED_VERSION 3
#define OLDEST_STORED_VERSION 2

extern const struct mark stored_mark;

struct folded_upload {
  uint64_t time;
  uint64_t identity; // See upload_identity().
};

// What a folded file holds. It has at least one upload, and any other file has none.
struct folding {
  uint64_t half_life;                   // In seconds, or zero if nothing has faded.
  VECTOR(struct folded_upload) uploads; // By time.
};

struct stored_head {
  uint64_t time;
  struct folding folding;
};

// By atomic rename. The profile is settled. Fails if a recording is still by symbols.
bool store_profile(const struct profile *profile, const char *path, struct error *error);
bool stored_read(struct bytes bytes, struct profile *profile, struct error *error);

// Appends the file's bytes to `out`.
bool stored_pack(const struct profile *profile, const struct folding *folding, struct buffer *out,
                 struct error *error);
// Checks the checksum of the whole file, but reads no builds.
bool stored_read_head(struct bytes bytes, struct arena *arena, struct stored_head *head,
                      struct error *error);
