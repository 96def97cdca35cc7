#include "coordinator/source/repository/repository.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/base/file.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/source/formats.h"
#include "coordinator/source/repository/indexer.h"

#define NIGHTS "nights"
#define CURRENT "current"
#define RECORD_NAME "night.json"

enum {
  RECORD_SIZE_LIMIT = INT32_MAX,
  DATE_SIZE = sizeof "2000-01-01T00:00:00Z",
};

static const char *folder_of(const struct repository *repository, uint64_t number) {
  return arena_format(repository->arena, "%s/%" PRIu64, repository->folder, number);
}

// Passing over a damaged record could give its versions to other bytes.
static bool read_night(struct repository *repository, uint64_t number, struct error *error) {
  const char *path = path_join(repository->arena, folder_of(repository, number), RECORD_NAME);
  struct arena scratch = {0};
  struct bytes text;
  struct night night;
  bool is_read = file_read(&scratch, path, RECORD_SIZE_LIMIT, &text, error);
  bool is_absent = !is_read && (error->cause == ENOENT || error->cause == ENOTDIR);
  is_read = is_read && night_unpack(text, repository->arena, &night, error) &&
            (night.number == number || fail(error, "it is the record of another night"));
  if (is_read)
    vector_push(repository->arena, &repository->nights, night);
  arena_release(&scratch);
  return is_read || is_absent || fail_within(error, "%s", path);
}

bool repository_read(struct repository *repository, struct error *error) {
  text_vector names;
  repository->folder = path_join(repository->arena, repository->manifest->output, NIGHTS);
  if (!folder_list(repository->arena, repository->folder, &names))
    return errno == ENOENT || errno == ENOTDIR ||
           fail_errno(error, "cannot read %s", repository->folder);
  vector_each (name, &names)
    if (**name != '0' && !(*name)[strspn(*name, "0123456789")] &&
        !read_night(repository, strtoull(*name, NULL, 10), error))
      return false;
  vector_sort(&repository->nights);
  return true;
}

const struct night *repository_latest(const struct repository *repository) {
  return repository->nights.count ? vector_last(&repository->nights) : NULL;
}

const struct night *repository_night(const struct repository *repository, uint64_t number) {
  return vector_find(&repository->nights, number);
}

uint64_t repository_latest_number(const struct repository *repository) {
  return repository->nights.count ? repository_latest(repository)->number : 0;
}

const struct night *repository_current(const struct repository *repository) {
  struct arena *arena = repository->arena;
  const char *target = path_read_link(arena, path_join(arena, repository->folder, CURRENT));
  const struct night *night =
      target ? repository_night(repository, strtoull(target, NULL, 10)) : NULL;
  return night ? night : repository_latest(repository);
}

const struct release *night_release(const struct night *night, const char *identity) {
  return night && identity ? vector_find_text(&night->releases, identity) : NULL;
}

// A new night, until it is whole.
struct draft {
  struct repository *repository;
  struct night *night;
  const char *path;
  const char *indexes; // Inside it. This becomes the night's folder.
  struct arena scratch;
  struct error *error;
};

// Hard links: of a symbolic one, apt-ftparchive 2.6 now and then lists the target.
static bool link_packages(struct draft *draft, const char *manager, const char *tree) {
  struct arena *scratch = &draft->scratch;
  if (!folder_make(tree, draft->error))
    return false;
  vector_each (release, &draft->night->releases) {
    if (!release->is_listed || strcmp(release->manager, manager) != 0)
      continue;
    const char *name = path_join(scratch, tree, release->output);
    if (!folder_make(path_folder(scratch, name), draft->error))
      return false;
    if (link(path_join(scratch, draft->repository->manifest->output, release->output), name))
      return fail_errno(draft->error, "cannot make %s", name);
  }
  return true;
}

static bool write_indexes(struct draft *draft, const struct package_manager *manager) {
  const struct repository *repository = draft->repository;
  const struct night *current = repository_current(repository);
  const struct indexing indexing = {
      repository->manifest,
      repository->messenger,
      manager,
      .packages = path_join(&draft->scratch, draft->path, manager->name),
      .folder = draft->indexes,
      .previous = current ? folder_of(repository, current->number) : NULL,
      .log = path_join(&draft->scratch, draft->path, "log")};
  return link_packages(draft, manager->name, indexing.packages) &&
         run_indexer(&indexing, draft->error);
}

static bool list_file(struct draft *draft, const char *path, const char *place) {
  struct arena *arena = draft->repository->arena;
  struct mapped_file file;
  if (!file_map(place, &file, draft->error))
    return fail_within(draft->error, "%s", place);
  bool is_sound = file_sync(file.descriptor, draft->error);
  vector_push(arena, &draft->night->files,
              {arena_text(arena, path), digest_name(arena, digest_of(file.bytes))});
  file_unmap(&file);
  return is_sound;
}

// Syncs them too.
static bool list_files(struct draft *draft, const char *path) {
  const char *place = path_join(&draft->scratch, draft->indexes, path);
  text_vector names;
  if (!folder_list(&draft->scratch, place, &names))
    return errno == ENOTDIR ? list_file(draft, path, place)
                            : fail_errno(draft->error, "cannot read %s", place);
  vector_each (name, &names)
    if (!list_files(draft, path_join(&draft->scratch, path, *name)))
      return false;
  return true;
}

static const char *target_for(struct arena *arena, const char *name) {
  return arena_format(arena, NIGHTS "/" CURRENT "/%s", name);
}

static bool is_own_link(struct arena *arena, const char *output, const char *name) {
  const char *target = path_read_link(arena, path_join(arena, output, name));
  return target && !strcmp(target, target_for(arena, name));
}

// They lead nowhere until the night is the current one.
static bool link_indexes(struct repository *repository, const struct night *night,
                         struct error *error) {
  struct arena *arena = repository->arena;
  const char *output = repository->manifest->output;
  vector_each (file, &night->files) {
    const char *name = arena_format(arena, "%.*s", (int)strcspn(file->path, "/"), file->path);
    const char *link = path_join(arena, output, name);
    if (is_own_link(arena, output, name) || !symlink(target_for(arena, name), link))
      continue;
    return errno == EEXIST ? fail(error,
                                  "%s is in the way of the repository's index; move it away, and "
                                  "rename any folder of that name under \"root\"",
                                  link)
                           : fail_errno(error, "cannot make %s", link);
  }
  return true;
}

static bool write_draft(struct draft *draft) {
  struct repository *repository = draft->repository;
  const char *folder = folder_of(repository, draft->night->number);
  if (!folder_make(draft->indexes, draft->error))
    return false;
  vector_each (name, &draft->night->managers)
    if (!(package_manager_named(*name) ||
          fail(draft->error, "no package manager is named %s", *name)) ||
        !write_indexes(draft, package_manager_named(*name)))
      return false;
  return list_files(draft, "") && link_indexes(repository, draft->night, draft->error) &&
         file_replace(path_join(&draft->scratch, draft->indexes, RECORD_NAME),
                      night_pack(draft->night, &draft->scratch), draft->error) &&
         (!rename(draft->indexes, folder) || fail_errno(draft->error, "cannot make %s", folder));
}

static bool add_night(struct repository *repository, struct night night, struct error *error) {
  char *date = arena_array(repository->arena, DATE_SIZE, 1);
  strftime(date, DATE_SIZE, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
  night.number = repository_latest_number(repository) + 1;
  night.date = date;
  struct draft draft = {repository, &night, .error = error};
  draft.path =
      path_join(&draft.scratch, repository->folder, unique_name(&draft.scratch, DRAFT_NAME_PREFIX));
  draft.indexes = path_join(&draft.scratch, draft.path, "indexes");
  bool is_written = write_draft(&draft);
  if (is_written)
    vector_push(repository->arena, &repository->nights, night);
  folder_remove(draft.path);
  arena_release(&draft.scratch);
  return is_written;
}

static bool make_current(struct repository *repository, const struct night *night,
                         struct error *error) {
  struct arena *arena = repository->arena;
  const char *current = path_join(arena, repository->folder, CURRENT);
  const char *draft = path_join(arena, repository->folder, unique_name(arena, DRAFT_NAME_PREFIX));
  const char *wanted = path_name(folder_of(repository, night->number));
  const char *target = path_read_link(arena, current);
  if (!target && errno == EINVAL)
    return fail(error, "%s is in the way of the repository's link; move it away", current);
  return (target && !strcmp(target, wanted)) ||
         (!symlink(wanted, draft) && !rename(draft, current)) ||
         fail_errno(error, "cannot make %s", current);
}

static bool is_intact(struct arena *arena, const char *folder, const struct index_file *file) {
  struct digest digest;
  struct error ignored;
  return file_digest_at(path_join(arena, folder, file->path), &digest, &ignored) &&
         !strcmp(digest_name(arena, digest), file->digest);
}

static bool has_its_indexes(const struct repository *repository, const struct night *night) {
  vector_each (file, &night->files)
    if (!is_intact(repository->arena, folder_of(repository, night->number), file))
      return false;
  return true;
}

// What the record does not vouch for stays, and so does the folder then.
static void remove_night(struct repository *repository, const struct night *night) {
  struct arena *arena = repository->arena;
  const char *folder = folder_of(repository, night->number);
  vector_each (file, &night->files) {
    if (is_intact(arena, folder, file))
      unlink(path_join(arena, folder, file->path));
    for (const char *path = file->path; *(path = path_folder(arena, path));)
      rmdir(path_join(arena, folder, path));
  }
  unlink(path_join(arena, folder, RECORD_NAME));
  rmdir(folder);
}

static void tidy(struct repository *repository) {
  struct arena *arena = repository->arena;
  const char *output = repository->manifest->output;
  for (; repository->nights.count > repository->manifest->keep_nights; repository->nights.count--) {
    remove_night(repository, repository->nights.items++);
    repository->nights.capacity--;
  }
  text_vector names;
  folder_list(arena, repository->folder, &names);
  vector_each (name, &names)
    if (is_unique_name(*name, DRAFT_NAME_PREFIX))
      folder_remove(path_join(arena, repository->folder, *name));
  folder_list(arena, output, &names);
  vector_each (name, &names)
    if (is_own_link(arena, output, *name) && access(path_join(arena, output, *name), F_OK) &&
        errno == ENOENT)
      unlink(path_join(arena, output, *name));
}

// The latest night may be one that a killed run never made the current one.
bool repository_switch(struct repository *repository, struct night night, struct error *error) {
  const struct night *latest = repository_latest(repository);
  // A rollback counts even if it changes no package, so that the next one goes further.
  bool stands = latest && !night.is_rollback && nights_are_alike(latest, &night) &&
                has_its_indexes(repository, latest);
  bool is_done =
      (stands ? link_indexes(repository, latest, error) : add_night(repository, night, error)) &&
      make_current(repository, repository_latest(repository), error);
  if (is_done)
    tidy(repository);
  return is_done;
}
