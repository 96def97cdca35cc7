#include "coordinator/profile/uploads.h"

#include "coordinator/files/path.h"
#include "coordinator/manifest/days.h"
#include "coordinator/profile/preview.h"
#include "coordinator/profile/recording/weights.h"

enum {
  MOST_ATTEMPTS = 8,
};

struct reading {
  struct profile_query query;
  unsigned threads;
  struct arena *arena;
  profile_file_vector *files;
  struct calendar calendar;
};

// It is no news that one idle host's upload matches no image, and noting for each build which of
// 10,000 uploads it is in takes memory. So those that one word has led to go by the first of them.
static void group_uploads(profile_file_vector *files) {
  struct table leaders = {0};
  for (size_t i = 0; i < files->count; i++) {
    struct profile_file *file = &files->items[i];
    file->group = 0;
    if (!file->origin || !file->head.time || file->is_folded_in || file->repeats)
      continue;
    uint64_t *leader = table_put(&leaders, table_key_of(text_bytes(file->origin), 0));
    *leader = *leader ? *leader : i + 1;
    file->group = (uint32_t)*leader;
  }
  table_free(&leaders);
}

// A link such as `latest` must not make an upload count twice, even where naming it twice would.
static void drop_second_names(profile_file_vector *files) {
  size_t kept = 0;
  vector_each (file, files) {
    const struct profile_file *last = kept ? &files->items[kept - 1] : NULL;
    if (!last || !file->head.time || !file->origin || file->origin != last->origin ||
        strcmp(file->path, last->path) != 0)
      files->items[kept++] = *file;
  }
  files->count = kept;
}

static void plan(struct reading *reading) {
  uint64_t half_life = reading->query.half_life;
  reading->calendar = reckon_files(reading->files, half_life, reading->arena);
  vector_each (file, reading->files) {
    uint64_t age = file->head.time ? calendar_age(&reading->calendar, file->head.time) : 0;
    file->fading = WHOLE_FACTOR - fading_factor(age, half_life);
    // Its time and its build-ids were to come last, so it would neither fade nor be seen as stale.
    file->must_be_whole = file->origin && reading->calendar.eras.count;
  }
  group_uploads(reading->files);
}

// A file may pass the preview and then turn out damaged, or be gone. Not even its time may count.
static bool add_up(struct reading *reading, struct profile *profile, struct error *error) {
  if (!preview_files(reading->files, reading->threads, reading->arena, error))
    return false;
  drop_second_names(reading->files);
  for (unsigned attempt = 1;; attempt++) {
    plan(reading);
    if (!load_profiles(reading->files, reading->threads, profile, error))
      return false;
    if (attempt == MOST_ATTEMPTS || !forget_unsound(reading->files))
      return true;
    profile_free(profile);
  }
}

// A fold puts its file in place before it removes any upload. So if each folded file is still the
// one that was read, it holds every upload that the listing missed or that has gone since.
// Otherwise the query is left with a new listing.
static bool was_overtaken_by_fold(struct reading *reading) {
  struct error ignored;
  text_vector barren = {0};
  if (!find_profile_files(&reading->query, reading->arena, &barren, &ignored))
    return false;
  profile_file_vector folded = {0};
  vector_each (file, &reading->query.files)
    if (!strcmp(path_name(file->path), FOLDED_NAME))
      vector_push(reading->arena, &folded, *file);
  if (!preview_files(&folded, 1, reading->arena, &ignored))
    return true;
  vector_each (file, &folded) {
    const struct profile_file *then = vector_find_text(reading->files, file->path);
    if (file->identity && (!then || then->identity != file->identity))
      return true;
  }
  return false;
}

// Of the files outside the present era, on one side of it.
static void warn_of_strays(const struct reading *reading, bool ahead, struct profile *profile) {
  const struct era *present = &reading->calendar.present;
  const struct profile_file *newest = NULL;
  size_t count = 0;
  vector_each (file, reading->files) {
    uint64_t time = file->is_profile ? file->head.time : 0;
    if (time && (ahead ? time > present->last : time < present->first)) {
      newest = newest && newest->head.time >= time ? newest : file;
      count++;
    }
  }
  if (!newest)
    return;
  struct arena *arena = &profile->arena;
  const char *others = count > 1 ? arena_format(arena, " (the newest of %zu such)", count) : "";
  if (ahead)
    profile_warn(
        profile,
        "%s%s is dated %s, long after most profiles, which end on %s, so those do not fade "
        "by it. Set its host's clock, or if that is right, remove the older profiles",
        newest->path, others, date_of(newest->head.time, arena), date_of(present->last, arena));
  else
    profile_warn(profile,
                 "%s%s is dated %s, long before the other profiles, which begin on %s, and has "
                 "faded by as much. Check the clocks of the hosts",
                 newest->path, others, date_of(newest->head.time, arena),
                 date_of(present->first, arena));
}

static void warn_of_other_half_life(const struct reading *reading, struct profile *profile) {
  vector_each (file, reading->files) {
    const struct folding *folding = &file->head.folding;
    if (file->is_profile && folding->uploads.count &&
        folding->half_life != reading->query.half_life)
      profile_warn(profile,
                   "%s was folded with a half-life of %g days; give `bfarm profile fold` the "
                   "option --half-life %g",
                   file->path, (double)folding->half_life / (double)SECONDS_PER_DAY,
                   (double)reading->query.half_life / (double)SECONDS_PER_DAY);
  }
}

static void warn_of_what_is_passed_over(const struct reading *reading, struct profile *profile) {
  vector_each (warning, &reading->query.warnings)
    profile_warn(profile, "%s", *warning);
  vector_each (file, reading->files)
    if (file->repeats)
      profile_warn(profile, "%s: passed over: it repeats uploads that %s holds", file->path,
                   file->repeats);
}

static void finish(const struct reading *reading, struct profile *profile) {
  profile->time = reading->calendar.present.last;
  profile_drop_faded(profile);
  warn_of_what_is_passed_over(reading, profile);
  warn_of_strays(reading, true, profile);
  warn_of_strays(reading, false, profile);
  warn_of_other_half_life(reading, profile);
}

bool load_query(const struct profile_query *query, unsigned threads, struct arena *arena,
                profile_file_vector *files, struct profile *profile, struct error *error) {
  struct reading reading = {*query, threads, arena, .files = files};
  for (unsigned attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    *files = all_profile_files(&reading.query, arena);
    bool loaded = add_up(&reading, profile, error);
    if (!was_overtaken_by_fold(&reading)) {
      finish(&reading, profile);
      return loaded;
    }
    profile_free(profile);
  }
  return fail(error, "the profiles were folded again each time that they were read");
}
