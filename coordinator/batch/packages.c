#include "coordinator/batch/packages.h"

#include "coordinator/batch/debug_packages.h"
#include "coordinator/batch/families.h"
#include "coordinator/batch/images.h"
#include "coordinator/batch/installable.h"
#include "coordinator/batch/installed.h"
#include "coordinator/batch/kept_counts.h"
#include "coordinator/batch/nights.h"
#include "coordinator/batch/release.h"
#include "coordinator/batch/sealed_jdks.h"
#include "coordinator/batch/systems.h"
#include "coordinator/batch/worth.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/trial/kinds.h"

void add_package(struct batch *batch, const struct input_file *input) {
  struct package *package = arena_new(&batch->arena, struct package);
  package->item = (struct item){input, .outcome = {input->path, .as_package.is_package = true}};
  package->file = path_join(&batch->arena, batch->manifest->root, input->path);
  vector_push(&batch->arena, &batch->pool, package);
  // Its files have modes of their own, which say nothing of who may read the package.
  batch->workshop.cache.is_private |= !(input->status.st_mode & S_IROTH);
}

static bool unpack(struct batch *batch, struct package *package, struct error *error) {
  const struct input_file *input = package->item.input;
  struct package_file file = {input->format, input->path, .path = package->file};
  struct shelved_package shelved;
  if (!file_digest_at(package->file, &file.digest, error) ||
      !file_version_of(package->file, &input->status, file.digest, &package->version, error) ||
      !shelf_take(&batch->shelf, &file, &batch->arena, &shelved, error))
    return false;
  if (!file_unchanged(package->file, &input->status, &package->version))
    return fail(error, CHANGED_REASON);
  package->shelved = shelved;
  return true;
}

// The clients of a package that is excluded now are to get its original files back.
static void unpack_one(struct batch *batch, struct package *package) {
  bool is_needed = !package->is_excluded || has_clients(package);
  struct error error;
  if (is_needed && package->item.outcome.status != STATUS_FAILED && !unpack(batch, package, &error))
    item_fail(batch, &package->item, error.cause ? REASON_SYSTEM_ERROR : REASON_DAMAGED,
              error.text);
  if (package->shelved.contents.declined)
    outcome_overrule(&package->item.outcome, STATUS_REFUSED, REASON_OTHER_KIND,
                     package->shelved.contents.declined);
}

static void add_members(struct batch *batch, struct package *package) {
  const struct input_file *input = package->item.input;
  package->item.outcome.warnings = package->shelved.contents.warnings;
  for (size_t i = 0; i < package->shelved.contents.images.count; i++) {
    const struct packed_image *image = &package->shelved.contents.images.items[i];
    const char *tree = NULL;
    const struct input_file file = locate_member(&package->shelved, image, &batch->arena, &tree);
    struct item *member = add_image(batch, input, tree, &file);
    member->candidate->original.is_in_package = !package->shelved.contents.systems.count;
    member->candidate->name = path_join(&batch->arena, input->path, image->path);
    if (package->is_excluded)
      member->candidate->ruled_out =
          (struct ruling){STATUS_UNCHANGED, REASON_EXCLUDED, EXCLUDED_REASON};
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
  take_families(batch);
  if (is_cancelled(&batch->messenger))
    return true;
  for_each_package(batch, &batch->packages, "unpacking", unpack_one);
  unpacked_vector unpacked = {0};
  vector_each (package, &batch->packages) {
    add_members(batch, *package);
    if ((*package)->shelved.name)
      vector_push(&batch->arena, &unpacked, {*package, &(*package)->shelved});
  }
  pair_debug_files(batch);
  refuse_parts_of_summed_jdks(batch);
  if (batch->shelf.is_whole && !install_packages(batch, &unpacked))
    return false;
  text_vector shelved = {0};
  vector_each (package, &unpacked)
    vector_push(&batch->arena, &shelved, package->shelved->name);
  if (!is_cancelled(&batch->messenger))
    shelf_tidy(&batch->shelf, &shelved);
  return true;
}

void choose_packages(struct batch *batch) {
  if (uses_profile(&batch->lineup.request.recipe) && batch->manifest->repository)
    recall_counts(batch);
  drop_small_gains(batch);
  bar_uninstallable(batch);
  hold_pinned_packages(batch);
  vector_each (package, &batch->packages)
    vector_each (member, &(*package)->members)
      take_outcome(*member);
}

static void aim_at_variants(struct batch *batch, struct package *package) {
  for (size_t i = 0; i < package->members.count; i++) {
    const struct item *member = package->members.items[i];
    struct packed_image *image = &package->shelved.contents.images.items[i];
    if (member->outcome.status != STATUS_REWRITTEN)
      continue;
    image->replacement = member->candidate->variant->file;
    image->needs_relr = member->outcome.result->figures.tables.packed_relocations;
    if (image->build_id)
      image->new_build_id = bytes_to_hex(&batch->arena, member->outcome.result->build_id);
  }
}

static void finish_package(struct batch *batch, struct package *package) {
  enum image_status status = package->item.outcome.status;
  if (package->release.identity && !package->has_kept_counts)
    keep_counts(batch, package);
  vector_each (member, &package->members) {
    if ((*member)->outcome.status == STATUS_REWRITTEN && status != STATUS_REWRITTEN)
      outcome_overrule(&(*member)->outcome, status,
                       status == STATUS_FAILED ? REASON_NOT_PUBLISHED : REASON_PACKAGE_WITHHELD,
                       status == STATUS_FAILED ? "its package could not be written"
                                               : "its package is not released");
    finish_image(batch, *member);
  }
  item_announce(batch, &package->item);
}

void rebuild_packages(struct batch *batch) {
  vector_each (package, &batch->packages)
    aim_at_variants(batch, *package);
  release_packages(batch);
  for_each_package(batch, &batch->packages, "publishing", finish_package);
}
