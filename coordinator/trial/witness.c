#include "coordinator/trial/witness.h"

#include <string.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/files/version.h"

enum {
  SIZE_LIMIT = INT32_MAX,
};

static mode_t add_witness(struct witnesses *witnesses, char kind, const char *path) {
  struct stat status = {0};
  lstat(path, &status);
  const uint64_t version[] = {status.st_ino, (uint64_t)status.st_size, modification_time(&status),
                              change_time(&status)};
  buffer_append(&witnesses->paths, &kind, sizeof kind);
  buffer_append(&witnesses->paths, path, strlen(path) + 1);
  buffer_uleb(&witnesses->facts, status.st_mode);
  if (kind == WITNESS_VERSION)
    buffer_append(&witnesses->facts, version, sizeof version);
  return status.st_mode;
}

void witness(struct witnesses *witnesses, enum witness_kind kind, const char *path) {
  add_witness(witnesses, (char)kind, path);
}

void witness_tree(struct witnesses *witnesses, const char *folder) {
  struct arena scratch = {0};
  text_vector names = {0};
  if (S_ISDIR(add_witness(witnesses, WITNESS_VERSION, folder)))
    folder_list(&scratch, folder, &names);
  vector_each (name, &names)
    witness_tree(witnesses, path_join(&scratch, folder, *name));
  arena_release(&scratch);
}

static struct digest sum_up(const struct witnesses *witnesses, struct digest key) {
  const struct digest parts[] = {key, digest_of(buffer_bytes(&witnesses->paths)),
                                 digest_of(buffer_bytes(&witnesses->facts))};
  return digest_of((struct bytes){(const uint8_t *)parts, sizeof parts});
}

bool witnesses_store(const struct witnesses *witnesses, struct digest key, const char *path,
                     struct error *error) {
  struct buffer stored = {.arena = witnesses->paths.arena};
  struct digest sum = sum_up(witnesses, key);
  buffer_append(&stored, &sum, sizeof sum);
  buffer_append(&stored, witnesses->paths.data, witnesses->paths.size);
  return file_replace(path, buffer_bytes(&stored), error);
}

bool witnesses_agree(struct digest key, const char *path) {
  struct arena arena = {0};
  struct witnesses now = {{.arena = &arena}, {.arena = &arena}};
  struct bytes stored;
  struct error ignored;
  bool agree = file_read(&arena, path, SIZE_LIMIT, &stored, &ignored) && stored.size > sizeof key;
  for (size_t at = sizeof key; agree && at < stored.size;) {
    const char *entry = (const char *)stored.data + at;
    add_witness(&now, *entry, entry + 1);
    at += strlen(entry + 1) + 2;
  }
  struct digest sum = sum_up(&now, key);
  agree = agree && !memcmp(&sum, stored.data, sizeof sum);
  arena_release(&arena);
  return agree;
}
