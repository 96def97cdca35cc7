#include "coordinator/profile/fold.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/guard.h"
#include "coordinator/files/path.h"
#include "coordinator/files/version.h"
#include "coordinator/manifest/days.h"
#include "coordinator/profile/census.h"
#include "coordinator/profile/find.h"
#include "coordinator/profile/fold_draft.h"
#include "coordinator/profile/preview.h"
#include "coordinator/profile/recording/weights.h"

// A host that takes its local time for UTC is less than this ahead.
#define CLOCK_TOLERANCE SECONDS_PER_DAY

struct fold {
  const struct fold_request *request;
  struct arena *arena;
  struct fold_result *result;
  struct error *error;
  struct fold_draft draft;
  uint64_t half_life;
  profile_file_vector files;    // All in the folder.
  struct profile_file *earlier; // Among them, the folded file so far, or NULL.
  profile_file_vector chosen;   // Copies of those that the new one is made of.
  struct profile sum;
};

#define warn(fold, ...)                                                                            \
  vector_push((fold)->arena, &(fold)->result->warnings, arena_format((fold)->arena, __VA_ARGS__))

static bool open_folder(struct fold *fold) {
  char *real = realpath(fold->request->folder, NULL);
  if (!real)
    return fail_errno(fold->error, "%s", fold->request->folder);
  const char *folder = arena_text(fold->arena, real);
  free(real);
  struct stat status;
  if (stat(folder, &status) || !S_ISDIR(status.st_mode))
    return fail(fold->error, "%s is not a folder", fold->request->folder);
  fold->result->path = path_join(fold->arena, folder, FOLDED_NAME);
  return fold_draft_open(&fold->draft, folder, fold->arena, fold->error);
}

static bool is_in_the_way(struct fold *fold) {
  return fail(fold->error,
              "%s is in the way: it is damaged, or this bfarm did not fold it. Move it away",
              fold->result->path);
}

static bool list_files(struct fold *fold) {
  struct profile_query query = {fold->draft.folder, .counts_files_once = true};
  vector_push(fold->arena, &query.words, ".");
  if (!find_profile_files(&query, fold->arena, NULL, fold->error) ||
      !preview_files(&query.files, fold->request->threads, fold->arena, fold->error))
    return false;
  fold->files = query.files;
  fold->result->warnings = query.warnings;
  fold->earlier = vector_find_text(&fold->files, fold->result->path);
  struct stat status;
  if (fold->earlier ? !fold->earlier->head.folding.uploads.count
                    : !lstat(fold->result->path, &status))
    return is_in_the_way(fold);
  fold->half_life = fold->request->half_life;
  if (fold->half_life == HALF_LIFE_AS_BEFORE)
    fold->half_life = fold->earlier ? fold->earlier->head.folding.half_life : DEFAULT_HALF_LIFE;
  return true;
}

// Only a checksum proves that bfarm wrote a file, and only a date lets it fade with the others.
// What a link leads to outside the folder is not the folder's.
static bool is_upload(const struct fold *fold, const struct profile_file *file) {
  return file != fold->earlier && file->identity && file->head.time && !file->repeats &&
         path_inside(file->path, fold->draft.folder);
}

// Folding fades for good. So where a night must guess which dates are wrong, this asks the clock.
static bool is_from_future(const struct fold *fold, const struct calendar *calendar,
                           const struct profile_file *file) {
  return file->head.time > min_u64(calendar->present.last, fold->request->now + CLOCK_TOLERANCE);
}

static void choose_files(struct fold *fold) {
  struct calendar calendar = reckon_files(&fold->files, fold->half_life, fold->arena);
  fold->chosen.count = 0;
  uint64_t newest = 0;
  vector_each (file, &fold->files) {
    if (file == fold->earlier ||
        (is_upload(fold, file) && !file->is_folded_in && !is_from_future(fold, &calendar, file) &&
         calendar_age(&calendar, file->head.time) >= fold->request->kept_age)) {
      vector_push(fold->arena, &fold->chosen, *file);
      newest = max_u64(newest, file->head.time);
    }
  }
  vector_each (file, &fold->chosen) {
    file->fading = WHOLE_FACTOR - fading_factor(newest - file->head.time, fold->half_life);
    file->group = 1;
  }
}

// If a chosen file turns out to be damaged or gone, the rest are added up again without it.
static bool add_up(struct fold *fold) {
  for (bool is_sound = false; !is_sound;) {
    profile_free(&fold->sum);
    choose_files(fold);
    if (!load_profiles(&fold->chosen, fold->request->threads, &fold->sum, fold->error))
      return false;
    vector_each (file, &fold->chosen)
      ((struct profile_file *)vector_find_text(&fold->files, file->path))->is_passed_over =
          file->is_passed_over;
    if (fold->earlier && (fold->earlier->is_passed_over || fold->earlier->is_folded_in))
      return is_in_the_way(fold);
    is_sound = !forget_unsound(&fold->files);
  }
  profile_drop_faded(&fold->sum);
  count_unplaced_samples_by_weight(&fold->sum);
  fold->result->folded = fold->chosen.count - (fold->earlier != NULL);
  return true;
}

// A host may send an upload again, as rsync does with what is missing. It is known for as long as
// it would count, and for as long as it lies in the folder.
static struct folding list_uploads(const struct fold *fold) {
  struct folding all = {.half_life = fold->half_life};
  vector_each (file, &fold->chosen) {
    vector_append(fold->arena, &all.uploads, file->head.folding.uploads.items,
                  file->head.folding.uploads.count);
    if (strcmp(file->path, fold->result->path) != 0)
      vector_push(fold->arena, &all.uploads, {file->head.time, file->identity});
  }
  address_vector present = {0};
  vector_each (file, &fold->files)
    vector_push(fold->arena, &present, file->identity);
  vector_sort(&present);
  size_t kept = 0;
  vector_each (upload, &all.uploads)
    if (fading_factor(fold->sum.time - upload->time, fold->half_life) >= WHOLE_FACTOR >>
            HALF_LIVES_TO_FADE_AWAY ||
        vector_find(&present, upload->identity))
      all.uploads.items[kept++] = *upload;
  all.uploads.count = kept;
  vector_sort_by(&all.uploads, identity);
  vector_sort(&all.uploads);
  return all;
}

static bool write_folded(struct fold *fold) {
  if (!fold->result->folded)
    return true;
  struct folding folding = list_uploads(fold);
  struct buffer content = {.arena = fold->arena};
  if (!stored_pack(&fold->sum, &folding, &content, fold->error))
    return false;
  // Nothing is removed for the sake of a file that could not be read back.
  struct stored_head head;
  if (!stored_read_head(buffer_bytes(&content), fold->arena, &head, fold->error))
    return fail_within(fold->error, "%s", fold->result->path);
  if (!fold_draft_finish(&fold->draft, buffer_bytes(&content), fold->result->path, fold->error))
    return false;
  vector_each (file, &fold->chosen)
    ((struct profile_file *)vector_find_text(&fold->files, file->path))->is_folded_in = true;
  return true;
}

// The disk must have the new name before it loses the old ones.
static bool sync_folder(struct fold *fold) {
  int descriptor = open(fold->draft.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0)
    return fail_errno(fold->error, "cannot open %s", fold->draft.folder);
  bool is_synced = file_sync(descriptor, fold->error);
  close(descriptor);
  return is_synced || fail_within(fold->error, "%s", fold->draft.folder);
}

// A host may have put another file in its place since.
static bool is_unchanged(const struct profile_file *file) {
  struct mapped_file mapped;
  struct error ignored;
  if (!file_map(file->path, &mapped, &ignored))
    return false;
  mapping_guard_begin();
  bool is_same = upload_identity(file->path, mapped.bytes) == file->identity;
  mapping_guard_end();
  struct stat opened;
  struct stat named;
  is_same = is_same && !fstat(mapped.descriptor, &opened) && !lstat(file->path, &named) &&
            same_file_version(&opened, &named);
  file_unmap(&mapped);
  return is_same;
}

static bool remove_folded(struct fold *fold) {
  bool done = true;
  vector_each (file, &fold->files) {
    if (file == fold->earlier)
      continue;
    if (!is_upload(fold, file) || !file->is_folded_in || !is_unchanged(file))
      fold->result->left += !access(file->path, F_OK);
    else if (!unlink(file->path) || errno == ENOENT)
      fold->result->removed++;
    else if (done)
      done = fail_errno(fold->error, "%s is folded and counts once, but cannot be removed",
                        file->path);
  }
  return done;
}

static void name_what_stays(struct fold *fold) {
  struct calendar calendar = reckon_files(&fold->files, fold->half_life, fold->arena);
  vector_each (file, &fold->files) {
    if (file == fold->earlier || file->is_folded_in)
      continue;
    if (file->repeats)
      warn(fold, "%s stays, as it repeats uploads that %s holds", file->path, file->repeats);
    else if (!is_upload(fold, file))
      warn(fold, "%s stays, as it is no sound stored profile with a date in this folder",
           file->path);
    else if (is_from_future(fold, &calendar, file))
      warn(fold, "%s stays, as it is dated %s; check its host's clock", file->path,
           date_of(file->head.time, fold->arena));
  }
}

bool fold_uploads(const struct fold_request *request, struct arena *arena,
                  struct fold_result *result, struct error *error) {
  *result = (struct fold_result){0};
  struct fold fold = {request, arena, result, error, .draft.descriptor = -1};
  bool done = open_folder(&fold) && list_files(&fold) && add_up(&fold);
  if (done)
    name_what_stays(&fold);
  done = done && write_folded(&fold) && sync_folder(&fold) && remove_folded(&fold);
  fold_draft_close(&fold.draft);
  profile_free(&fold.sum);
  return done;
}
