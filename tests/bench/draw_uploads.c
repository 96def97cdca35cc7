// usage: draw-uploads PROFILE FOLDER COUNT
// Makes four weeks of a fleet's uploads, each of samples drawn at random from one stored profile.
// In each of the first three weeks, all images have other build-ids, and so are stale.
#include <stdio.h>
#include <stdlib.h>

#include "common/base/file.h"
#include "coordinator/files/folder.h"
#include "coordinator/manifest/days.h"
#include "coordinator/profile/load.h"

enum {
  SAMPLES = 1000,
  HOSTS = 100,
  WEEKS = 4,
  FIRST_TIME = 1577836800,
};

static struct recording *draw(const struct recording *source, uint64_t all_samples, uint64_t week,
                              uint64_t *random) {
  struct recording *drawn = recording_new(source->paths.items[0], source->build_id, source->space);
  if (drawn->build_id.size)
    *(uint8_t *)drawn->build_id.data ^= (uint8_t)(WEEKS - 1 - week);
  vector_each (place, &source->counts.samples) {
    uint64_t count = (place->count * SAMPLES + next_random(random) % all_samples) / all_samples;
    if (!count)
      continue;
    vector_push(&drawn->arena, &drawn->counts.samples, {place->from, 0, count});
    drawn->plain_samples = drawn->samples += count;
    const struct outlined_function *function =
        outlined_function_around(&source->functions, place->from);
    if (function)
      vector_push(&drawn->arena, &drawn->functions, *function);
  }
  return drawn;
}

static bool write_upload(const struct profile *source, const char *folder, uint64_t number,
                         uint64_t count, struct error *error) {
  uint64_t random = number;
  struct profile upload = {.time = FIRST_TIME + number * WEEKS * 7 * SECONDS_PER_DAY / count};
  vector_each (recording, &source->recordings) {
    struct recording *drawn = draw(*recording, source->samples, number * WEEKS / count, &random);
    upload.samples += drawn->samples;
    if (drawn->samples)
      profile_add(&upload, drawn);
    else
      recording_free(drawn);
  }
  profile_settle(&upload);
  const char *host = arena_format(&upload.arena, "%s/host-%u", folder, (unsigned)(number % HOSTS));
  bool done =
      folder_make(host, error) &&
      store_profile(&upload, arena_format(&upload.arena, "%s/%u.profile", host, (unsigned)number),
                    error);
  profile_free(&upload);
  return done;
}

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  struct profile source = {0};
  struct profile_file file = {argv[1], .weight = 1};
  struct error error;
  bool done = load_profiles(&(profile_file_vector){&file, 1, 0}, 1, &source, &error);
  uint64_t count = strtoull(argv[3], NULL, 10);
  for (uint64_t number = 0; done && number < count; number++)
    done = write_upload(&source, argv[2], number, count, &error);
  profile_free(&source);
  if (!done)
    fprintf(stderr, "%s\n", error.text);
  return !done;
}
