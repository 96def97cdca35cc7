#include "coordinator/profile/store.h"

#include "coordinator/profile/formats/stored.h"
#include "coordinator/profile/recording/outlines.h"
#include "coordinator/store/ownership/mark.h"

static const struct mark stored_mark = {"a stored profile", .start = STORED_MAGIC};

bool add_outlines(struct profile *profile, struct pool_client *workers, struct error *error) {
  vector_each (each, &profile->recordings) {
    struct recording *recording = *each;
    outlined_function_vector functions;
    if (!outline_recording(recording, workers, &recording->arena, &functions, error))
      return false;
    recording->functions = functions;
    recording_settle(recording);
  }
  return true;
}

bool store_profile(const struct profile *profile, const char *path, struct error *error) {
  vector_each (recording, &profile->recordings)
    if ((*recording)->space == SPACE_SYMBOLS)
      return fail(error, "fdata names no file; give the one program or library that it is about");
  struct arena scratch = {0};
  struct buffer out = {.arena = &scratch};
  bool done = stored_write(profile, &out, error) &&
              mark_replace(&stored_mark, path, buffer_bytes(&out), error);
  arena_release(&scratch);
  return done;
}
