#include "coordinator/batch/packages.h"

#include <string.h>
#include <unistd.h>

#include "coordinator/batch/key.h"
#include "coordinator/batch/outputs.h"
#include "coordinator/batch/process.h"
#include "coordinator/batch/schedule.h"
#include "coordinator/batch/settings.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/manifest/version_suffix.h"
#include "coordinator/store/attributes.h"

enum {
  COMPRESSOR_MEMORY = 64 << 20,
};

static struct package *package_at(void *batch, size_t task) {
  return &((struct batch *)batch)->packages.items[task];
}

static uint64_t package_memory(void *batch, size_t task) {
  return COMPRESSOR_MEMORY + (uint64_t)package_at(batch, task)->item.input.status.st_size;
}

static const char *package_name(void *batch, size_t task) {
  return package_at(batch, task)->item.input.path;
}

// Commands can try a member's output only in place of the same file, installed in the root.
static void find_installed(struct batch *batch, const char *path, const char *unpacked,
                           struct arena *scratch, text_vector *installed) {
  const struct manifest *manifest = batch->manifest;
  struct resolution found;
  struct digest digests[2];
  struct error ignored;
  if ((manifest->train.count || manifest->check.count) &&
      path_resolve(scratch, manifest->root, path, &found) && S_ISREG(found.status.st_mode) &&
      file_digest_at(unpacked, &digests[0], &ignored) &&
      file_digest_at(path_join(scratch, manifest->root, found.path), &digests[1], &ignored) &&
      digest_equal(digests[0], digests[1]))
    vector_push(scratch, installed, found.path);
}

static text_vector keep_texts(struct arena *arena, const text_vector *texts) {
  text_vector kept = {0};
  vector_each (text, texts)
    vector_push(arena, &kept, arena_text(arena, *text));
  return kept;
}

static void add_member(struct batch *batch, struct package *package, const struct deb_image *image,
                       const char *tree, struct arena *scratch) {
  const char *unpacked = path_join(scratch, tree, image->path);
  text_vector installed = {0};
  find_installed(batch, image->path, unpacked, scratch, &installed);
  vector_each (name, &image->hard_links)
    find_installed(batch, *name, unpacked, scratch, &installed);

  pthread_mutex_lock(&batch->lock);
  struct arena *arena = &batch->arena;
  struct deb_image kept = {.path = arena_text(arena, image->path),
                           .hard_links = keep_texts(arena, &image->hard_links),
                           .size = image->size};
  vector_push(arena, &package->contents.images, kept);
  const char *owner = package->item.input.path;
  struct item member = {
      .input = {.path = kept.path,
                .hard_links = kept.hard_links,
                .status.st_size = (off_t)kept.size},
      .root = tree,
      .package_version = &package->item.version,
      .installed = keep_texts(arena, &installed),
      .outcome = {.path = path_join(arena, owner, kept.path), .package = owner},
  };
  vector_push(arena, &package->unpacked, member);
  pthread_mutex_unlock(&batch->lock);
}

static bool note_version(struct item *item, struct arena *scratch, struct error *error) {
  const char *path = path_join(scratch, item->root, item->input.path);
  if (!file_digest_at(path, &item->key, error))
    return false;
  item->version = input_version_of(path, &item->input.status, item->key);
  return true;
}

static void unpack_one(void *context, size_t task) {
  struct batch *batch = context;
  struct package *package = package_at(batch, task);
  struct item *item = &package->item;
  struct arena scratch = {0};
  const char *tree = batch_keep_text(
      batch, path_join(&scratch, batch->workspace.files, unique_name(&scratch, "package-")));
  struct deb_contents contents;
  struct error error;
  if (settings_for(batch->manifest, &item->input, &scratch).exclude) {
    item_settle(batch, item, STATUS_UNCHANGED, EXCLUDED_REASON);
  } else if (!note_version(item, &scratch, &error) ||
             !deb_unpack(path_join(&scratch, item->root, item->input.path), tree, &scratch,
                         &contents, &error)) {
    item_settle(batch, item, STATUS_FAILED, error.text);
  } else {
    item_settle(batch, item, STATUS_UNCHANGED, "none of its files was rewritten");
    package->contents.version = batch_keep_text(batch, contents.version);
    vector_each (image, &contents.images)
      add_member(batch, package, image, tree, &scratch);
  }
  arena_release(&scratch);
}

void unpack_packages(struct batch *batch) {
  schedule_run(batch, &(struct schedule){"unpacking", batch->packages.count, batch, package_memory,
                                         package_name, unpack_one});
  vector_each (package, &batch->packages) {
    package->first_member = batch->images.count;
    vector_append(&batch->arena, &batch->images, package->unpacked.items, package->unpacked.count);
  }
}

static const char *suffix_for(const struct batch *batch, struct arena *arena) {
  const struct manifest *manifest = batch->manifest;
  return arena_format(arena, "%s%s", manifest->version_suffix,
                      mode_infos[manifest->mode].version_mark);
}

static bool stage_package(struct batch *batch, struct package *package, const char *source,
                          struct arena *arena, struct error *error) {
  const char *path = NULL;
  int scratch = workspace_create(&batch->workspace, arena, &path, error);
  if (scratch < 0)
    return false;
  unlink(path);
  int output = workspace_create(&batch->workspace, arena, &package->item.staged, error);
  text_vector warnings = {0};
  bool staged =
      output >= 0 &&
      deb_repack(source, &package->contents, suffix_for(batch, arena), output, scratch, error) &&
      copy_attributes(source, output, arena, &warnings, error);
  if (output >= 0)
    close(output);
  close(scratch);
  return staged;
}

// Aims the package at its members' outputs. False if there are none.
static bool gather_members(struct batch *batch, struct package *package, struct buffer *key) {
  for (size_t i = 0; i < package->contents.images.count; i++) {
    const struct item *member = &batch->images.items[package->first_member + i];
    package->contents.images.items[i].replacement = member->staged;
    // A crashed worker changes the functions, but not the key.
    if (member->staged) {
      buffer_append(key, &member->key, sizeof member->key);
      buffer_uleb(key, member->outcome.result->rewritten.count);
    }
  }
  return key->size;
}

// Whether a member has no output tonight, though it may have had a good one before.
static bool lacks_member_by_chance(const struct batch *batch, const struct package *package) {
  bool lacks = false;
  for (size_t i = 0; i < package->contents.images.count; i++) {
    const struct item *member = &batch->images.items[package->first_member + i];
    if (member->failed_check)
      return false;
    lacks |= member->outcome.status == STATUS_FAILED && !member->is_damaged;
  }
  return lacks;
}

static bool publish_package(struct batch *batch, struct package *package, struct buffer *key,
                            struct error *error) {
  struct item *item = &package->item;
  struct arena *arena = key->arena;
  const char *suffix = suffix_for(batch, arena);
  const char *source = path_join(arena, item->root, item->input.path);
  buffer_append(key, &item->key, sizeof item->key);
  buffer_text(key, suffix);
  struct publication publication = {
      .source = item->input.path,
      .input = item->version,
      .path = deb_output_path(item->input.path, suffix, arena),
      .content = attributes_key(digest_of(buffer_bytes(key)), source),
  };
  item->outcome.cached = is_published(&batch->site, &publication);
  if (!item->outcome.cached && lacks_member_by_chance(batch, package) &&
      has_good_forerunner(&batch->site, &publication))
    return fail(error, "one of its files failed, so its earlier output stays");
  if (!item->outcome.cached && !stage_package(batch, package, source, arena, error))
    return false;
  if (!file_unchanged(source, &item->input.status, &item->key))
    return fail(error, CHANGED_REASON);
  publication.staged = item->staged;
  if (!batch_publish(batch, &publication, error))
    return false;
  item->outcome.status = STATUS_REWRITTEN;
  item->outcome.package_output = batch_keep_text(batch, publication.path);
  item->outcome.package_version =
      batch_keep_text(batch, version_with_suffix(package->contents.version, suffix, arena));
  return true;
}

static void repack_one(void *context, size_t task) {
  struct batch *batch = context;
  struct package *package = package_at(batch, task);
  struct arena arena = {0};
  struct buffer key = {.arena = &arena};
  struct error error;
  if (gather_members(batch, package, &key) && !publish_package(batch, package, &key, &error))
    item_settle(batch, &package->item, STATUS_FAILED, error.text);
  for (size_t i = 0; i < package->contents.images.count; i++) {
    struct item *member = &batch->images.items[package->first_member + i];
    if (member->staged && package->item.outcome.status == STATUS_FAILED)
      item_settle(batch, member, STATUS_FAILED, "its package could not be written");
    publish_item(batch, member);
  }
  item_unstage(&package->item);
  announce_item(batch, &package->item);
  arena_release(&arena);
}

void repack_packages(struct batch *batch) {
  schedule_run(batch, &(struct schedule){"packing", batch->packages.count, batch, package_memory,
                                         package_name, repack_one});
}
