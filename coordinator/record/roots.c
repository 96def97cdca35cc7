#include "coordinator/record/roots.h"

#include "coordinator/files/path.h"

// Each file that is missed is looked for in all of them.
#define MOST_ROOTS 1024

static void add(struct roots *roots, const char *path, uint32_t process) {
  if (roots->list.count < MOST_ROOTS)
    vector_push(&roots->arena, &roots->list, {arena_text(&roots->arena, path), process});
}

void roots_add(struct roots *roots, const char *path) {
  uint64_t *is_known = table_put(&roots->paths, table_key_of(text_bytes(path), 0));
  if (!*is_known)
    add(roots, path, 0);
  *is_known = true;
}

static const char *link_to_root(uint32_t process, struct arena *arena) {
  return arena_format(arena, "/proc/%u/root", process);
}

// Containers with one root folder may differ in what is mounted below it.
static bool identify_root(uint32_t process, struct arena *arena, struct table_key *key) {
  struct stat folder;
  struct stat mounts;
  if (stat(link_to_root(process, arena), &folder) ||
      stat(arena_format(arena, "/proc/%u/ns/mnt", process), &mounts))
    return false;
  const uint64_t numbers[] = {folder.st_dev, folder.st_ino};
  *key = table_key_of((struct bytes){(const uint8_t *)numbers, sizeof numbers}, mounts.st_ino);
  return true;
}

static bool has_member(const struct roots *roots, struct table_key key, struct arena *arena) {
  uint32_t member = (uint32_t)table_get(&roots->members, key);
  struct table_key now;
  return member && identify_root(member, arena, &now) && !memcmp(&now, &key, sizeof key);
}

void roots_note(struct roots *roots, uint32_t process) {
  struct arena scratch = {0};
  struct table_key key;
  if (identify_root(process, &scratch, &key) && !has_member(roots, key, &scratch)) {
    *table_put(&roots->members, key) = process;
    const char *link = link_to_root(process, &scratch);
    add(roots, link, process);
    // For a chroot, the link reads as the folder's own path, which outlasts its processes.
    const char *target = path_read_link(&scratch, link);
    if (target && target[0] == '/')
      roots_add(roots, target);
  }
  arena_release(&scratch);
}

// access() would ask without bfarm's capabilities.
void roots_prune(struct roots *roots) {
  struct stat status;
  size_t kept = 0;
  vector_each (root, &roots->list)
    if (!root->process || !stat(root->path, &status))
      roots->list.items[kept++] = *root;
  roots->list.count = kept;
}

void roots_free(struct roots *roots) {
  table_free(&roots->members);
  table_free(&roots->paths);
  arena_release(&roots->arena);
}
