#include "coordinator/batch/packages.h"

#include <unistd.h>

#include "coordinator/batch/images.h"
#include "coordinator/batch/installed.h"
#include "coordinator/batch/outputs.h"
#include "coordinator/batch/settings.h"
#include "coordinator/batch/systems.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/image/schedule.h"
#include "coordinator/store/attributes.h"
#include "coordinator/trial/kinds.h"

enum {
  COMPRESSOR_MEMORY = 64 << 20,
};

struct package {
  struct item item;
  const char *file; // Absolute.
  struct file_version version;
  struct shelved_package shelved;
  item_list members; // One for each image of the contents.
};

void add_package(struct batch *batch, const struct input_file *input) {
  struct package *package = arena_new(&batch->arena, struct package);
  package->item = (struct item){input, .outcome.path = input->path};
  package->file = path_join(&batch->arena, batch->manifest->root, input->path);
  vector_push(&batch->arena, &batch->items, &package->item);
  vector_push(&batch->arena, &batch->packages, package);
}

static void for_each_package(struct batch *batch, const char *step,
                             void (*visit)(void *batch, size_t index)) {
  struct schedule schedule = {step, visit, .context = batch};
  vector_each (package, &batch->packages) {
    const struct input_file *input = (*package)->item.input;
    schedule_add(&schedule, input->path, COMPRESSOR_MEMORY + (uint64_t)input->status.st_size,
                 &batch->arena);
  }
  schedule_run(&batch->workshop, &schedule);
}

static bool unpack(struct batch *batch, struct package *package, struct error *error) {
  const struct input_file *input = package->item.input;
  struct package_file file = {input->format, input->path, .path = package->file};
  if (!file_digest_at(package->file, &file.digest, error) ||
      !file_version_of(package->file, &input->status, file.digest, &package->version, error) ||
      !shelf_take(&batch->shelf, &file, &batch->arena, &package->shelved, error))
    return false;
  if (!file_unchanged(package->file, &input->status, &package->version)) {
    package->shelved.name = NULL;
    return fail(error, CHANGED_REASON);
  }
  return true;
}

static void unpack_one(void *context, size_t index) {
  struct batch *batch = context;
  struct package *package = batch->packages.items[index];
  struct item *item = &package->item;
  struct arena scratch = {0};
  struct error error;
  if (settings_for(batch->manifest, item->input, &scratch).exclude)
    outcome_overrule(&item->outcome, STATUS_UNCHANGED, EXCLUDED_REASON);
  else if (!unpack(batch, package, &error))
    item_fail(batch, item, error.text);
  else if (package->shelved.contents.declined)
    outcome_overrule(&item->outcome, STATUS_REFUSED, package->shelved.contents.declined);
  else
    outcome_overrule(&item->outcome, STATUS_UNCHANGED, "none of its files was rewritten");
  arena_release(&scratch);
}

static void add_members(struct batch *batch, struct package *package) {
  const struct input_file *input = package->item.input;
  package->item.outcome.warnings = package->shelved.contents.warnings;
  for (size_t i = 0; package->shelved.name && i < package->shelved.contents.images.count; i++) {
    const struct packed_image *image = &package->shelved.contents.images.items[i];
    const char *tree = NULL;
    const struct input_file file = locate_member(&package->shelved, image, &batch->arena, &tree);
    struct item *member = add_image(batch, input, tree, &file);
    member->candidate->name = path_join(&batch->arena, input->path, image->path);
    member->outcome.package = input->path;
    member->destination.input = package->version;
    vector_push(&batch->arena, &package->members, member);
  }
}

bool unpack_packages(struct batch *batch) {
  const struct manifest *manifest = batch->manifest;
  batch->shelf.own_build = batch->workshop.own_build;
  batch->shelf.is_whole =
      has_trials(manifest, BEFORE_REWRITING) || has_trials(manifest, BEFORE_PUBLISHING);
  if (!shelf_open(&batch->shelf, &batch->site, &batch->arena, &batch->error))
    return false;
  for_each_package(batch, "unpacking", unpack_one);
  unpacked_vector unpacked = {0};
  vector_each (package, &batch->packages) {
    add_members(batch, *package);
    if ((*package)->shelved.name)
      vector_push(&batch->arena, &unpacked,
                  {(*package)->item.input, &(*package)->shelved, (*package)->members});
  }
  if (batch->shelf.is_whole && !install_packages(batch, &unpacked))
    return false;
  text_vector shelved = {0};
  vector_each (package, &unpacked)
    vector_push(&batch->arena, &shelved, package->shelved->name);
  if (!is_cancelled(&batch->messenger))
    shelf_tidy(&batch->shelf, &shelved);
  return true;
}

static bool rebuild(struct batch *batch, const struct package *package, const char *suffix,
                    struct arena *arena, const char **staged, struct error *error) {
  const struct workspace *workspace = &batch->workshop.workspace;
  const char *path = NULL;
  int scratch = workspace_create(workspace, arena, &path, error);
  if (scratch < 0)
    return false;
  unlink(path);
  int output = workspace_create(workspace, arena, staged, error);
  text_vector warnings = {0};
  struct rebuilding rebuilding = {
      package->file, &package->shelved.contents, suffix, batch->workshop.jobs, output, scratch};
  bool is_built = output >= 0 && package->item.input->format->rebuild(&rebuilding, error) &&
                  copy_attributes(package->file, output, arena, &warnings, error);
  if (output >= 0)
    close(output);
  close(scratch);
  return is_built;
}

// Aims the package at its members' variants, and adds those to `key`. False if there are none.
static bool gather_members(struct package *package, struct buffer *key) {
  for (size_t i = 0; i < package->members.count; i++) {
    const struct item *member = package->members.items[i];
    if (member->outcome.status != STATUS_REWRITTEN)
      continue;
    const struct variant *variant = member->candidate->variant;
    struct packed_image *image = &package->shelved.contents.images.items[i];
    image->replacement = variant->file;
    image->old_build_id = variant->outcome.build_id;
    if (image->old_build_id)
      image->new_build_id = bytes_to_hex(key->arena, variant->outcome.result->build_id);
    buffer_append(key, &variant->content, sizeof variant->content);
  }
  return key->size;
}

// Whether a member has no output tonight, though it may have had a good one before.
static bool lacks_member_by_chance(const struct package *package) {
  bool lacks = false;
  vector_each (member, &package->members) {
    const struct candidate *candidate = (*member)->candidate;
    if (candidate->failed_trial)
      return false;
    lacks |= (*member)->outcome.status == STATUS_FAILED &&
             !(candidate->variant && candidate->variant->is_damaged);
  }
  return lacks;
}

static bool publish_package(struct batch *batch, struct package *package, struct buffer *key,
                            struct error *error) {
  const struct manifest *manifest = batch->manifest;
  struct item *item = &package->item;
  const char *suffix = arena_format(key->arena, "%s%s", manifest->version_suffix,
                                    mode_infos[manifest->mode].version_mark);
  struct package_release release = item->input->format->name_release(
      item->input->path, &package->shelved.contents, suffix, &batch->arena);
  buffer_append(key, &package->version.digest, sizeof package->version.digest);
  buffer_text(key, suffix);
  struct publication *publication = &item->destination;
  *publication = (struct publication){
      item->input->path, package->version, release.path,
      .content = digest_with_attributes(digest_of(buffer_bytes(key)), &package->version)};
  item->outcome.cached = is_published(&batch->site, publication);
  if (!item->outcome.cached && lacks_member_by_chance(package) &&
      has_good_forerunner(&batch->site, publication))
    return fail(error, "one of its files failed, so its earlier output stays");
  if (!item->outcome.cached &&
      !rebuild(batch, package, suffix, &batch->arena, &publication->staged, error))
    return false;
  if (!file_unchanged(package->file, &item->input->status, &package->version))
    return fail(error, CHANGED_REASON);
  if (!publish_item(batch, item, publication, error))
    return false;
  item->outcome.status = STATUS_REWRITTEN;
  item->outcome.package_output = release.path;
  item->outcome.package_version = release.version;
  return true;
}

static void rebuild_one(void *context, size_t index) {
  struct batch *batch = context;
  struct package *package = batch->packages.items[index];
  struct item *item = &package->item;
  struct arena scratch = {0};
  struct buffer key = {.arena = &scratch};
  struct error error;
  if (gather_members(package, &key) && !publish_package(batch, package, &key, &error))
    item_fail(batch, item, error.text);
  vector_each (member, &package->members) {
    if ((*member)->outcome.status == STATUS_REWRITTEN && item->outcome.status == STATUS_FAILED)
      item_fail(batch, *member, "its package could not be written");
    finish_image(batch, *member);
  }
  if (item->destination.staged)
    unlink(item->destination.staged);
  item_announce(batch, item);
  arena_release(&scratch);
}

void rebuild_packages(struct batch *batch) {
  for_each_package(batch, "packing", rebuild_one);
}
