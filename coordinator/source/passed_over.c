#include "coordinator/source/passed_over.h"

#include "common/base/cursor.h"
#include "common/base/digest.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/files/version.h"
#include "coordinator/source/formats.h"
#include "coordinator/store/ownership/mark.h"

#define MAGIC "BFOTHER1"

enum {
  SIZE_LIMIT = 1 << 30,
  // File times are coarse, so a file this young could change again and keep its status.
  SETTLING_SECONDS = 2,
};

static const struct mark list_mark = {"a list of files", .start = MAGIC};

static uint64_t hash_status(const struct stat *status) {
  uint64_t facts[] = {status->st_dev,
                      status->st_ino,
                      (uint64_t)status->st_size,
                      modification_time(status),
                      (uint64_t)status->st_ctim.tv_sec,
                      (uint64_t)status->st_ctim.tv_nsec};
  // When bfarm learns a new format, the files that it passed over before are read again.
  return hash_of(facts, sizeof facts, package_format_count);
}

void passed_over_load(struct passed_over *files, const char *state) {
  *files = (struct passed_over){.started_at = time(NULL)};
  files->path = path_join(&files->arena, state, "passed-over");
  struct bytes content;
  struct error ignored;
  if (!mark_is_on(&list_mark, files->path) ||
      !file_read(&files->arena, files->path, SIZE_LIMIT, &content, &ignored))
    return;
  struct cursor cursor = cursor_over(content, files->path);
  if (cursor_u64(&cursor) != load_le(MAGIC, strlen(MAGIC)))
    return;
  while (cursor_left(&cursor))
    vector_push(&files->arena, &files->known, cursor_u64(&cursor));
}

bool passed_over_has(const struct passed_over *files, const struct stat *status) {
  return vector_find(&files->known, hash_status(status));
}

void passed_over_add(struct passed_over *files, const struct stat *status) {
  if (status->st_ctime + SETTLING_SECONDS < files->started_at)
    vector_push(&files->arena, &files->seen, hash_status(status));
}

static struct bytes bytes_of(const address_vector *hashes) {
  return (struct bytes){(const uint8_t *)hashes->items, hashes->count * sizeof *hashes->items};
}

void passed_over_finish(struct passed_over *files, bool save) {
  vector_sort(&files->seen);
  struct bytes seen = bytes_of(&files->seen);
  struct error ignored;
  if (save && !bytes_equal(seen, bytes_of(&files->known)) &&
      folder_make(path_folder(&files->arena, files->path), &ignored)) {
    struct buffer content = {.arena = &files->arena};
    buffer_print(&content, MAGIC);
    buffer_append(&content, seen.data, seen.size);
    mark_replace(&list_mark, files->path, buffer_bytes(&content), &ignored);
  }
  arena_release(&files->arena);
}
