#include "coordinator/files/mirror.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/table.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/files/version.h"

enum {
  NANOSECONDS = 1000 * 1000 * 1000,
  PAUSE_NANOSECONDS = 1000 * 1000,
  MOST_PAUSES = 20,
};

// An image with busybox has some 400 hard links to it.
struct mirror {
  struct arena arena;
  text_vector linked;   // The first copy of each file with several names.
  struct table numbers; // In `linked`, from 1, by the model's inode.
  uint64_t made_at;     // Size and time tell too little where all files have the same time.
  struct error *error;
};

static bool has_attributes_of(const struct stat *model, const struct stat *copy) {
  return model->st_mode == copy->st_mode && modification_time(model) == modification_time(copy) &&
         (geteuid() || (model->st_uid == copy->st_uid && model->st_gid == copy->st_gid));
}

static bool set_attributes(const char *copy, const struct stat *model, struct error *error) {
  if (!geteuid())
    (void)!lchown(copy, model->st_uid, model->st_gid);
  const struct timespec times[] = {model->st_mtim, model->st_mtim};
  return ((S_ISLNK(model->st_mode) || !chmod(copy, model->st_mode & (ACCESSPERMS | S_ISVTX))) &&
          !utimensat(AT_FDCWD, copy, times, AT_SYMLINK_NOFOLLOW)) ||
         fail_errno(error, "cannot set the attributes of %s", copy);
}

bool mirror_file(const char *model, const char *copy, struct error *error) {
  struct stat status;
  int from = open(model, O_RDONLY | O_CLOEXEC);
  if (from < 0)
    return fail_errno(error, "cannot read %s", model);
  int to = fstat(from, &status) ? -1 : open(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
  bool copied = to < 0 ? fail_errno(error, "cannot make %s", copy)
                       : file_copy(from, to, error) || fail_within(error, "%s", copy);
  if (to >= 0)
    close(to);
  close(from);
  return copied && set_attributes(copy, &status, error);
}

// The earlier copy of the same file, or NULL.
static const char *other_name(struct mirror *mirror, const struct stat *model, const char *copy) {
  if (!S_ISREG(model->st_mode) || model->st_nlink == 1)
    return NULL;
  uint64_t *number = table_put(&mirror->numbers, (struct table_key){model->st_dev, model->st_ino});
  if (*number)
    return mirror->linked.items[*number - 1];
  vector_push(&mirror->arena, &mirror->linked, arena_text(&mirror->arena, copy));
  *number = mirror->linked.count;
  return NULL;
}

static bool mirror_leaf(struct mirror *mirror, const char *model, const struct stat *wanted,
                        const char *copy, struct arena *scratch) {
  struct stat present;
  const char *other = other_name(mirror, wanted, copy);
  if (!lstat(copy, &present) && has_attributes_of(wanted, &present) &&
      wanted->st_size == present.st_size && change_time(&present) <= mirror->made_at)
    return true;
  folder_remove(copy);
  if (S_ISREG(wanted->st_mode))
    return (other && !link(other, copy)) || mirror_file(model, copy, mirror->error);
  const char *target = path_read_link(scratch, model);
  return !target || (symlink(target, copy) ? fail_errno(mirror->error, "cannot make %s", copy)
                                           : set_attributes(copy, wanted, mirror->error));
}

static bool mirror_entry(struct mirror *mirror, const char *model, const char *copy);

static bool mirror_folder(struct mirror *mirror, const char *model, const struct stat *wanted,
                          const char *copy, struct arena *scratch) {
  struct stat status;
  text_vector names;
  text_vector present;
  if (lstat(copy, &status) || !S_ISDIR(status.st_mode)) {
    unlink(copy);
    if (mkdir(copy, S_IRWXU))
      return fail_errno(mirror->error, "cannot make the folder %s", copy);
  } else if ((status.st_mode & S_IRWXU) != S_IRWXU) {
    chmod(copy, S_IRWXU);
  }
  if (!folder_list(scratch, model, &names) || !folder_list(scratch, copy, &present))
    return fail_errno(mirror->error, "cannot copy %s", model);
  vector_each (name, &present)
    if (!texts_contain(&names, *name))
      folder_remove(path_join(scratch, copy, *name));
  vector_each (name, &names)
    if (!mirror_entry(mirror, path_join(scratch, model, *name), path_join(scratch, copy, *name)))
      return false;
  return (!lstat(copy, &status) && has_attributes_of(wanted, &status)) ||
         set_attributes(copy, wanted, mirror->error);
}

static bool mirror_entry(struct mirror *mirror, const char *model, const char *copy) {
  struct stat wanted;
  if (lstat(model, &wanted))
    return fail_errno(mirror->error, "cannot read %s", model);
  struct arena scratch = {0};
  bool done = (S_ISDIR(wanted.st_mode) ? mirror_folder : mirror_leaf)(mirror, model, &wanted, copy,
                                                                      &scratch);
  arena_release(&scratch);
  return done;
}

static uint64_t read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * NANOSECONDS + (uint64_t)now.tv_nsec;
}

// Files get their times from the coarse clock, which lags by up to 10 ms.
static uint64_t draw_line_in_time(void) {
  uint64_t line = read_clock(CLOCK_REALTIME);
  for (unsigned i = 0; i < MOST_PAUSES && read_clock(CLOCK_REALTIME_COARSE) <= line; i++)
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
  return line;
}

bool mirror_tree(const char *model, const char *copy, uint64_t *made_at, struct error *error) {
  struct mirror mirror = {.made_at = *made_at, .error = error};
  bool done = mirror_entry(&mirror, model, copy);
  *made_at = done ? draw_line_in_time() : 0;
  table_free(&mirror.numbers);
  arena_release(&mirror.arena);
  return done;
}
