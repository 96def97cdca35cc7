#include "coordinator/files/version.h"

#include <errno.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/bytes.h"
#include "common/base/clock.h"
#include "coordinator/files/folder.h"

static uint64_t in_nanoseconds(struct timespec time) {
  return (uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec;
}

uint64_t modification_time(const struct stat *status) {
  return in_nanoseconds(status->st_mtim);
}

uint64_t change_time(const struct stat *status) {
  return in_nanoseconds(status->st_ctim);
}

bool same_file_version(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
         modification_time(a) == modification_time(b) && change_time(a) == change_time(b);
}

bool is_same_file(const char *one, const char *other) {
  struct stat first;
  struct stat second;
  return other && !stat(one, &first) && !stat(other, &second) && same_file_version(&first, &second);
}

// Of their names and values; zero if there are none. False if they cannot be read.
static bool digest_attributes(const char *path, struct digest *digest) {
  *digest = (struct digest){0};
  char names[XATTR_LIST_MAX];
  ssize_t size = llistxattr(path, names, sizeof names);
  if (size <= 0)
    return !size || errno == ENOTSUP;
  struct arena arena = {0};
  struct buffer all = {.arena = &arena};
  bool is_whole = true;
  for (const char *name = names; name - names < size; name += strlen(name) + 1) {
    char value[XATTR_SIZE_MAX];
    ssize_t value_size = lgetxattr(path, name, value, sizeof value);
    is_whole &= value_size >= 0;
    buffer_text(&all, name);
    buffer_sleb(&all, value_size);
    buffer_append(&all, value, value_size < 0 ? 0 : (size_t)value_size);
  }
  *digest = digest_of(buffer_bytes(&all));
  arena_release(&arena);
  return is_whole;
}

bool file_version_of(const char *path, const struct stat *status, struct digest digest,
                     struct file_version *version, struct error *error) {
  *version = (struct file_version){.size = (uint64_t)status->st_size,
                                   .modified = modification_time(status),
                                   .changed = change_time(status),
                                   .mode = status->st_mode,
                                   .user = status->st_uid,
                                   .group = status->st_gid,
                                   .digest = digest};
  return digest_attributes(path, &version->attributes) || !is_mishap(errno) ||
         fail_errno(error, "cannot read its extended attributes");
}

struct digest digest_with_attributes(struct digest content, const struct file_version *input) {
  uint64_t facts[] = {content.low, content.high, input->attributes.low, input->attributes.high,
                      input->mode, input->user,  input->group,          geteuid()};
  return digest_of((struct bytes){(const uint8_t *)facts, sizeof facts});
}

enum file_state file_compare_content(const char *path, struct digest wanted,
                                     enum file_state if_unreadable) {
  struct digest digest;
  struct error ignored;
  if (!file_digest_at(path, &digest, &ignored))
    return if_unreadable;
  return digest_equal(digest, wanted) ? FILE_SAME : FILE_CHANGED;
}

enum file_state file_compare(const struct file_version *then, const char *path,
                             const struct stat *now) {
  if ((uint64_t)now->st_size != then->size || now->st_mode != then->mode ||
      now->st_uid != then->user || now->st_gid != then->group)
    return FILE_CHANGED;
  bool has_old_time = modification_time(now) == then->modified;
  if (has_old_time && change_time(now) == then->changed)
    return FILE_SAME;
  struct digest attributes;
  if (digest_attributes(path, &attributes) && !digest_equal(attributes, then->attributes))
    return FILE_CHANGED;
  return file_compare_content(path, then->digest, has_old_time ? FILE_HIDDEN : FILE_CHANGED);
}

bool file_unchanged(const char *path, const struct stat *status,
                    const struct file_version *version) {
  struct stat now;
  if (stat(path, &now))
    return false;
  struct stat then = *status;
  then.st_ctim = now.st_ctim;
  return same_file_version(&then, &now) &&
         (!version || file_compare(version, path, &now) == FILE_SAME);
}
