#include "coordinator/output/publisher.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/output/tree.h"

enum {
  RECEIPT_VERSION = 1,
  RECEIPT_SIZE_LIMIT = 16 << 20,
  RECEIPT_NAME_LENGTH = 2 * sizeof(struct digest),
};

struct written_file {
  bool is_debug;
  const char *path;
  // Of the file that was staged, and zero for its other names.
  uint64_t size;
  uint64_t modified; // In nanoseconds.
};
RECORD_TYPE(written_file, UNSIGNED_FIELD(written_file, is_debug), TEXT_FIELD(written_file, path),
            UNSIGNED_FIELD(written_file, size), UNSIGNED_FIELD(written_file, modified));

struct receipt {
  uint32_t version;
  const char *source;
  VECTOR(struct written_file) files;
};
RECORD_TYPE(receipt, UNSIGNED_FIELD(receipt, version), TEXT_FIELD(receipt, source),
            RECORDS_FIELD(receipt, files, written_file_type));

struct publisher {
  struct output_tree trees[2]; // By `is_debug`.
  struct part part;
  const char *folder; // Of the receipts.
  int lock_file;
  pthread_mutex_t lock; // For the rest.
  struct arena arena;
  text_vector kept_receipts;
  text_vector kept_paths[2];
};

bool part_owns(struct part part, const char *path) {
  return hash_of(path, strlen(path), 0) % part.count == part.index - 1;
}

const char *part_suffix(struct part part, struct arena *arena) {
  return part.count > 1
             ? arena_format(arena, ".part-%" PRIu64 "-of-%" PRIu64, part.index, part.count)
             : "";
}

static const char *name_for(struct arena *arena, struct bytes content) {
  struct digest digest = digest_of(content);
  return bytes_to_hex(arena, (struct bytes){(const uint8_t *)&digest, sizeof digest});
}

// Several outputs may share one state folder. Each is known by the way from there to it, so that
// the two can be moved together.
static const char *receipt_folder(const struct manifest *manifest, struct arena *arena) {
  const char *common = manifest->state;
  const char *way = "";
  for (; !path_inside(manifest->output, common); common = path_folder(arena, common))
    way = path_join(arena, way, "..");
  way = path_join(arena, way, path_inside(manifest->output, common));
  return arena_format(arena, "%s/written/%s", manifest->state,
                      name_for(arena, (struct bytes){(const uint8_t *)way, strlen(way)}));
}

// Laying the output over the root must not change the root's own mode either.
static bool make_output(const struct manifest *manifest, struct error *error) {
  struct stat root;
  bool is_new = access(manifest->output, F_OK) != 0;
  if (!folder_make(manifest->output, error))
    return false;
  if (is_new && !stat(manifest->root, &root))
    chmod(manifest->output, (root.st_mode & ALLPERMS) | S_IRWXU);
  return true;
}

static bool open_folders(struct publisher *publisher, const struct manifest *manifest,
                         struct error *error) {
  if (!make_output(manifest, error) || !folder_make(publisher->folder, error))
    return false;
  const char *path = arena_format(&publisher->arena, "%s/lock%s", publisher->folder,
                                  part_suffix(publisher->part, &publisher->arena));
  publisher->lock_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
  return publisher->lock_file >= 0 || fail_errno(error, "cannot create %s", path);
}

struct publisher *publisher_open(const struct manifest *manifest, struct part part,
                                 struct error *error) {
  struct arena arena = {0};
  struct publisher *publisher = arena_new(&arena, struct publisher);
  *publisher = (struct publisher){
      .trees = {{manifest->output, manifest->root, PTHREAD_MUTEX_INITIALIZER},
                {manifest->debug_output, NULL, PTHREAD_MUTEX_INITIALIZER}},
      .part = part,
      .lock_file = -1,
      .lock = PTHREAD_MUTEX_INITIALIZER,
      .arena = arena,
  };
  publisher->folder = receipt_folder(manifest, &publisher->arena);
  if (open_folders(publisher, manifest, error))
    return publisher;
  publisher_close(publisher);
  return NULL;
}

void publisher_close(struct publisher *publisher) {
  if (!publisher)
    return;
  if (publisher->lock_file >= 0)
    close(publisher->lock_file);
  struct arena arena = publisher->arena;
  arena_release(&arena);
}

bool publisher_try_lock(struct publisher *publisher) {
  // A file system without locks cannot keep runs apart, which is no reason to refuse one.
  return !flock(publisher->lock_file, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK;
}

static void list_file(struct receipt *receipt, struct arena *arena, bool is_debug, const char *path,
                      const char *staged) {
  struct stat status = {0};
  if (staged)
    stat(staged, &status);
  vector_push(
      arena, &receipt->files,
      (struct written_file){is_debug, path, (uint64_t)status.st_size, modification_time(&status)});
}

static struct receipt receipt_for(const struct publication *publication, struct arena *arena) {
  struct receipt receipt = {.version = RECEIPT_VERSION, .source = publication->source};
  if (publication->path)
    list_file(&receipt, arena, false, publication->path, publication->staged);
  if (publication->debug_path)
    list_file(&receipt, arena, true, publication->debug_path, publication->staged_debug);
  vector_each (name, &publication->hard_links)
    list_file(&receipt, arena, false, *name, NULL);
  vector_each (name, &publication->links)
    list_file(&receipt, arena, false, *name, NULL);
  return receipt;
}

// A receipt is named for all that it vouches for, so a new one never hides an old one's files.
static const char *receipt_path(const struct publisher *publisher, const struct receipt *receipt,
                                struct digest content, struct arena *arena) {
  struct buffer identity = {.arena = arena};
  buffer_append(&identity, &content, sizeof content);
  vector_each (file, &receipt->files)
    buffer_text(&identity, file->path);
  return path_join(arena, publisher->folder, name_for(arena, buffer_bytes(&identity)));
}

static bool stays_inside(const char *path) {
  return path && *path != '/' && !strstr(path, "/../") && strncmp(path, "../", strlen("../")) != 0;
}

static bool read_receipt(const char *path, struct arena *arena, struct receipt *receipt) {
  struct bytes packed;
  struct error ignored;
  if (!file_read(arena, path, RECEIPT_SIZE_LIMIT, &packed, &ignored) ||
      !record_unpack(&receipt_type, packed, arena, receipt, &ignored))
    return false;
  vector_each (file, &receipt->files)
    if (!stays_inside(file->path))
      return false;
  return receipt->version == RECEIPT_VERSION && receipt->source && receipt->files.count;
}

bool publisher_has(struct publisher *publisher, const struct publication *publication) {
  struct arena arena = {0};
  struct receipt receipt = receipt_for(publication, &arena);
  const char *path = receipt_path(publisher, &receipt, publication->content, &arena);
  bool intact = read_receipt(path, &arena, &receipt) && receipt.files.items[0].size;
  for (size_t i = 0; intact && i < receipt.files.count; i++) {
    const struct written_file *file = &receipt.files.items[i];
    struct stat status;
    intact = !file->size || (tree_status(&publisher->trees[file->is_debug], file->path, &status) &&
                             (uint64_t)status.st_size == file->size &&
                             modification_time(&status) == file->modified);
  }
  arena_release(&arena);
  return intact;
}

static bool put_files(struct publisher *publisher, const struct publication *publication,
                      struct error *error) {
  return (!publication->debug_path ||
          tree_put_file(&publisher->trees[true], publication->debug_path, publication->staged_debug,
                        error)) &&
         (!publication->path ||
          tree_put_file(&publisher->trees[false], publication->path, publication->staged, error));
}

static bool put_links(struct output_tree *tree, const struct publication *publication,
                      struct error *error) {
  vector_each (name, &publication->hard_links)
    if (!tree_put_hard_link(tree, *name, publication->path, error))
      return false;
  vector_each (name, &publication->links)
    if (!tree_put_link(tree, *name, error))
      return false;
  return true;
}

static void keep(struct publisher *publisher, text_vector *kept, const char *text) {
  pthread_mutex_lock(&publisher->lock);
  vector_push(&publisher->arena, kept, arena_text(&publisher->arena, text));
  pthread_mutex_unlock(&publisher->lock);
}

bool publisher_put(struct publisher *publisher, const struct publication *publication,
                   struct error *error) {
  struct arena arena = {0};
  struct receipt receipt = receipt_for(publication, &arena);
  const char *path = receipt_path(publisher, &receipt, publication->content, &arena);
  struct buffer packed = {.arena = &arena};
  record_pack(&receipt_type, &receipt, &packed);
  bool done = (!publication->staged || publisher_has(publisher, publication) ||
               (file_replace(path, buffer_bytes(&packed), error) &&
                put_files(publisher, publication, error))) &&
              put_links(&publisher->trees[false], publication, error);
  if (done) {
    keep(publisher, &publisher->kept_receipts, path_name(path));
    vector_each (file, &receipt.files)
      keep(publisher, &publisher->kept_paths[file->is_debug], file->path);
  }
  arena_release(&arena);
  return done;
}

void publisher_spare(struct publisher *publisher, const char *path) {
  keep(publisher, &publisher->kept_paths[false], path);
}

static bool withdraw(struct publisher *publisher, const char *name, struct arena *arena,
                     size_t *removed, struct error *error) {
  const char *path = path_join(arena, publisher->folder, name);
  struct receipt receipt;
  if (!read_receipt(path, arena, &receipt) || !part_owns(publisher->part, receipt.source))
    return true;
  vector_each (file, &receipt.files) {
    struct output_tree *tree = &publisher->trees[file->is_debug];
    struct stat status;
    if (texts_contain(&publisher->kept_paths[file->is_debug], file->path))
      continue;
    *removed += file == receipt.files.items && tree_status(tree, file->path, &status);
    if (!tree_remove(tree, file->path, error))
      return false;
  }
  unlink(path);
  return true;
}

bool publisher_sweep(struct publisher *publisher, size_t *removed, struct error *error) {
  texts_sort(&publisher->kept_receipts);
  texts_sort(&publisher->kept_paths[false]);
  texts_sort(&publisher->kept_paths[true]);
  text_vector names;
  if (!folder_list(&publisher->arena, publisher->folder, &names))
    return fail_errno(error, "cannot read %s", publisher->folder);
  bool done = true;
  vector_each (name, &names) {
    if (strlen(*name) != RECEIPT_NAME_LENGTH || texts_contain(&publisher->kept_receipts, *name))
      continue;
    struct arena scratch = {0};
    done &= withdraw(publisher, *name, &scratch, removed, error);
    arena_release(&scratch);
  }
  return done;
}

const char *debug_path_for(struct arena *arena, struct bytes build_id) {
  const char *hex = bytes_to_hex(arena, build_id);
  return arena_format(arena, ".build-id/%.2s/%s.debug", hex, hex + strnlen(hex, 2));
}
