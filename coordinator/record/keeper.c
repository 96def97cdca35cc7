#include "coordinator/record/keeper.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "coordinator/files/path.h"
#include "coordinator/files/version.h"

enum {
  MOST_DESCRIPTORS = 8192,
  SPARE_DESCRIPTORS = 32,
  // The disk cannot free a deleted file while it is held.
  MOST_DELETED_BYTES = 1 << 30,
  // Samples are placed a little after they are taken, so a file gets this long to show some.
  GRACE_SECONDS = 2,
};

static size_t raise_limit_on_files(void) {
  struct rlimit limit = {0};
  getrlimit(RLIMIT_NOFILE, &limit);
  struct rlimit raised = {min_u64(limit.rlim_max, MOST_DESCRIPTORS), limit.rlim_max};
  if (raised.rlim_cur > limit.rlim_cur && !setrlimit(RLIMIT_NOFILE, &raised))
    limit = raised;
  return min_u64(limit.rlim_cur, MOST_DESCRIPTORS);
}

void keeper_open(struct keeper *keeper, const char *root) {
  *keeper = (struct keeper){.most_held = max_u64(raise_limit_on_files(), SPARE_DESCRIPTORS) -
                                         SPARE_DESCRIPTORS};
  roots_add(&keeper->roots, "/");
  if (root)
    roots_add(&keeper->roots, root);
}

void keeper_close(struct keeper *keeper) {
  vector_each (index, &keeper->held)
    close(keeper->files.items[*index].descriptor);
  roots_free(&keeper->roots);
  table_free(&keeper->by_mapping);
  table_free(&keeper->by_build);
  table_free(&keeper->foreign);
  arena_release(&keeper->arena);
}

// Paths come from other users' processes, and merely opening a device can have effects.
static int open_regular(const char *path, struct stat *status, struct arena *arena) {
  int handle = open(path, O_PATH | O_CLOEXEC);
  if (handle < 0)
    return -1;
  int descriptor =
      !fstat(handle, status) && S_ISREG(status->st_mode)
          ? open(arena_format(arena, "/proc/self/fd/%d", handle), O_RDONLY | O_NONBLOCK | O_CLOEXEC)
          : -1;
  close(handle);
  return descriptor;
}

// Overlays and btrfs show stat() another device than they show perf. So an inode's number has to do
// on a path through the process itself. Elsewhere it could be that of another container's file.
static bool has_its_inode(const struct announced_mapping *mapping, const struct stat *status,
                          bool is_own_path) {
  return status->st_ino == mapping->inode && (is_own_path || status->st_dev == mapping->device);
}

static bool is_foreign(int descriptor) {
  uint8_t header[sizeof(Elf64_Ehdr)];
  ssize_t size = pread(descriptor, header, sizeof header, 0);
  return size > 0 && image_kind_of((struct bytes){header, (size_t)size}) == IMAGE_FOREIGN;
}

static bool identify(struct keeper *keeper, struct wanted_file *file, int descriptor) {
  struct image image;
  struct error error = {0};
  if (!image_open_descriptor(descriptor, &image, &error)) {
    file->is_no_image = file->mapping.inode && !is_mishap(error.cause);
    file->is_foreign |= is_foreign(descriptor);
    return false;
  }
  bool is_it = file->mapping.inode || same_build_id(file->build_id, image.build_id);
  if (is_it)
    file->build_id = bytes_copy(&keeper->arena, image.build_id);
  image_close(&image);
  return is_it && (file->build_id.size || file_digest(descriptor, &file->digest, &error));
}

static bool is_to_be_sought(const struct keeper *keeper, const struct wanted_file *file) {
  return file->descriptor < 0 && !file->is_no_image && keeper->held.count < keeper->most_held;
}

static void try_path(struct keeper *keeper, struct wanted_file *file, const char *path,
                     bool is_own_path, struct arena *scratch) {
  struct stat status;
  int descriptor = is_to_be_sought(keeper, file) ? open_regular(path, &status, scratch) : -1;
  if (descriptor < 0)
    return;
  if ((file->mapping.inode && !has_its_inode(&file->mapping, &status, is_own_path)) ||
      !identify(keeper, file, descriptor)) {
    close(descriptor);
    return;
  }
  file->descriptor = descriptor;
  file->opened_at = clock_now();
  vector_push(&keeper->arena, &keeper->held, (uint32_t)(file - keeper->files.items));
}

static const char *link_to_mapping(const struct announced_mapping *mapping, struct arena *arena) {
  return arena_format(arena, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->process,
                      mapping->start, mapping->end);
}

// The first two lead even to a deleted file. The first needs CAP_SYS_ADMIN.
static void seek_in_process(struct keeper *keeper, struct wanted_file *file) {
  const struct announced_mapping *mapping = &file->mapping;
  struct arena scratch = {0};
  const char *paths[] = {
      link_to_mapping(mapping, &scratch),
      arena_format(&scratch, "/proc/%u/exe", mapping->process),
      arena_format(&scratch, "/proc/%u/root%s", mapping->process, mapping->path),
  };
  for (size_t i = 0; i < COUNT_OF(paths); i++)
    try_path(keeper, file, paths[i], true, &scratch);
  arena_release(&scratch);
}

static void seek_in_roots(struct keeper *keeper, struct wanted_file *file) {
  struct arena scratch = {0};
  vector_each (root, &keeper->roots.list)
    if (is_to_be_sought(keeper, file))
      try_path(keeper, file, path_join(&scratch, root->path, file->mapping.path + 1), false,
               &scratch);
  arena_release(&scratch);
}

// For a process that was running already, perf takes the build-id from whatever file it finds at
// the path. That may be a newer one, or the host's.
static void ask_kernel_instead(struct announced_mapping *mapping) {
  struct arena scratch = {0};
  struct stat status;
  if (!stat(link_to_mapping(mapping, &scratch), &status)) {
    mapping->device = status.st_dev;
    mapping->inode = status.st_ino;
    mapping->generation = change_time(&status);
  }
  arena_release(&scratch);
}

static struct table_key key_of_mapping(const struct announced_mapping *mapping) {
  const uint64_t place[] = {mapping->device, mapping->inode, mapping->generation};
  return mapping->inode ? table_key_of((struct bytes){(const uint8_t *)place, sizeof place}, 1)
                        : table_key_of(mapping->build_id, 0);
}

static uint32_t tag_of(struct keeper *keeper, const struct announced_mapping *mapping) {
  uint64_t *tag = table_put(&keeper->by_mapping, key_of_mapping(mapping));
  if (!*tag) {
    vector_push(&keeper->arena, &keeper->fresh, (uint32_t)keeper->files.count);
    vector_push(&keeper->arena, &keeper->files,
                {.build_id = bytes_copy(&keeper->arena, mapping->build_id), .descriptor = -1});
    *tag = keeper->files.count;
  }
  return (uint32_t)*tag;
}

static void remember(struct keeper *keeper, struct wanted_file *file,
                     struct announced_mapping mapping) {
  size_t length = length_of_name(mapping.path);
  const char *known = file->mapping.path;
  bool is_known = known && strlen(known) == length && !memcmp(known, mapping.path, length);
  mapping.path = is_known ? known : arena_format(&keeper->arena, "%.*s", (int)length, mapping.path);
  mapping.build_id = (struct bytes){0}; // It was only lent.
  file->mapping = mapping;
}

static uint32_t file_of(void *context, const struct announced_mapping *announced,
                        struct sampled_files *sampled) {
  struct keeper *keeper = context;
  struct announced_mapping mapping = *announced;
  keeper->sampled = sampled;
  // All processes outside bfarm's own namespace have the id zero, and cannot be told apart.
  if (mapping.path[0] != '/' || !mapping.process)
    return NO_INDEX;
  if (mapping.process != keeper->last_process)
    roots_note(&keeper->roots, mapping.process);
  keeper->last_process = mapping.process;
  if (mapping.is_listed)
    ask_kernel_instead(&mapping);
  if (!mapping.inode && !mapping.build_id.size)
    return NO_INDEX;
  uint32_t tag = tag_of(keeper, &mapping);
  struct wanted_file *file = &keeper->files.items[tag - 1];
  remember(keeper, file, mapping);
  if (is_to_be_sought(keeper, file))
    seek_in_process(keeper, file);
  return sampled_file_tagged(sampled, mapping.path, tag);
}

static void note_samples(struct keeper *keeper) {
  vector_each (file, &keeper->sampled->list)
    if (file->tag && (file->sample_count || file->branches.count))
      keeper->files.items[file->tag - 1].has_samples = true;
}

static uint64_t size_if_deleted(const struct wanted_file *file) {
  struct stat status;
  return fstat(file->descriptor, &status) || status.st_nlink ? 0 : (uint64_t)status.st_size;
}

// A machine that builds and runs programs all day must not fill its disk or bfarm's descriptors.
// What is let go is sought again at the end, if it has samples by then.
static void let_go(struct keeper *keeper, bool is_crowded) {
  uint64_t deleted_bytes = 0;
  size_t kept = 0;
  vector_each (index, &keeper->held) {
    struct wanted_file *file = &keeper->files.items[*index];
    bool is_idle = !file->has_samples && seconds_since(file->opened_at) > GRACE_SECONDS;
    uint64_t size = size_if_deleted(file);
    if ((is_idle && is_crowded) ||
        deleted_bytes + size > (is_idle ? MOST_DELETED_BYTES / 2 : MOST_DELETED_BYTES)) {
      close(file->descriptor);
      file->descriptor = -1;
      continue;
    }
    deleted_bytes += size;
    keeper->held.items[kept++] = *index;
  }
  keeper->held.count = kept;
}

void keeper_tick(void *context) {
  struct keeper *keeper = context;
  vector_each (index, &keeper->fresh)
    seek_in_roots(keeper, &keeper->files.items[*index]);
  keeper->fresh.count = 0;
  keeper->last_process = 0;
  if (!keeper->sampled || seconds_since(keeper->tidied_at) < 1)
    return;
  keeper->tidied_at = clock_now();
  roots_prune(&keeper->roots);
  note_samples(keeper);
  let_go(keeper, keeper->held.count > keeper->most_held / 2);
}

static struct table_key key_of_build(struct bytes build_id, struct digest digest) {
  return build_id.size ? table_key_of(significant_part(build_id), 0)
                       : (struct table_key){digest.low, digest.high};
}

static void finish(void *context, struct sampled_files *sampled) {
  struct keeper *keeper = context;
  keeper->sampled = sampled;
  note_samples(keeper);
  vector_each (file, &keeper->files)
    file->opened_at = 0; // The grace is over.
  let_go(keeper, true);
  keeper->sampled = NULL;
  vector_each (file, &keeper->files) {
    if (!file->has_samples)
      continue;
    seek_in_process(keeper, file);
    seek_in_roots(keeper, file);
    if (file->descriptor >= 0)
      *table_put(&keeper->by_build, key_of_build(file->build_id, file->digest)) =
          (uint64_t)(file - keeper->files.items) + 1;
    else if (file->is_foreign)
      *table_put(&keeper->foreign, key_of_build(file->build_id, file->digest)) = true;
  }
  vector_each (file, &sampled->list) {
    if (!file->tag)
      continue;
    file->build_id = keeper->files.items[file->tag - 1].build_id;
    file->digest = keeper->files.items[file->tag - 1].digest;
  }
}

struct mapping_watcher keeper_watcher(struct keeper *keeper) {
  return (struct mapping_watcher){file_of, finish, keeper};
}

static const char *find_held(void *context, const struct recording *recording,
                             struct error *mishap) {
  (void)mishap;
  struct keeper *keeper = context;
  uint64_t tag = table_get(&keeper->by_build, key_of_build(recording->build_id, recording->digest));
  // Not "self", since workers open it too.
  const char *self = tag ? path_read_link(&keeper->arena, "/proc/self") : NULL;
  return self ? arena_format(&keeper->arena, "/proc/%s/fd/%d", self,
                             keeper->files.items[tag - 1].descriptor)
              : NULL;
}

bool keeper_saw_foreign(const struct keeper *keeper, const struct recording *recording) {
  return table_get(&keeper->foreign, key_of_build(recording->build_id, recording->digest));
}

struct build_finder keeper_finder(struct keeper *keeper) {
  return (struct build_finder){find_held, keeper, .is_alone = true};
}
