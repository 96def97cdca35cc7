#include "coordinator/batch/release.h"

#include <inttypes.h>
#include <unistd.h>

#include "coordinator/batch/debug_packages.h"
#include "coordinator/batch/outputs.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/store/attributes.h"

// One of the twins that are released together.
struct shipment {
  struct package *package;
  tie_vector ties;
  bool has_news; // Without, it has the original's files.
  struct digest content;
  struct package_release name;
  const char *digest; // Of its bytes.
};

struct releaser {
  struct batch *batch;
  VECTOR(struct shipment) shipments;
  uint64_t number;
  bool is_repeat; // The number is that of their last release, whose bytes they must then have.
  struct arena scratch;
  struct error error;
};

static const char *suffix_for(const struct manifest *manifest, uint64_t number,
                              struct arena *arena) {
  return arena_format(arena, "%s%s%s", manifest->version_suffix,
                      number > 1 ? arena_format(arena, ".%" PRIu64, number) : "",
                      mode_infos[manifest->mode].version_mark);
}

static bool goes_to_repository(const struct batch *batch, const struct package *package) {
  return batch->manifest->repository && package->manager;
}

struct package_release name_release(const struct batch *batch, const struct package *package,
                                    uint64_t number, struct arena *arena) {
  const struct input_file *input = package->item.input;
  const char *suffix = suffix_for(batch->manifest, number, arena);
  struct package_release release =
      input->format->name_release(input->path, &package->shelved.contents, suffix, arena);
  // In a repository, each release needs a name of its own.
  const char *extension = strrchr(input->path, '.');
  if (goes_to_repository(batch, package) && extension && !strcmp(release.path, input->path))
    release.path = arena_format(arena, "%.*s_%s%s", (int)(extension - input->path), input->path,
                                suffix, extension);
  return release;
}

// By the replacements' bytes, so that another build of bfarm makes no news by itself.
static bool digest_content(struct releaser *releaser, struct shipment *shipment) {
  const struct package *package = shipment->package;
  struct buffer key = {.arena = &releaser->scratch};
  buffer_append(&key, &package->version.digest, sizeof package->version.digest);
  buffer_text(&key, suffix_for(releaser->batch->manifest, 1, key.arena));
  vector_each (image, &package->shelved.contents.images) {
    struct digest digest = {0};
    if (image->replacement && !file_digest_at(image->replacement, &digest, &releaser->error))
      return fail_within(&releaser->error, "the output of %s", image->path);
    shipment->has_news |= image->replacement != NULL;
    buffer_append(&key, &digest, sizeof digest);
  }
  vector_each (tie, &shipment->ties)
    buffer_text(&key, tie->version);
  shipment->content = digest_of(buffer_bytes(&key));
  return true;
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

static bool is_wanted(const struct releaser *releaser) {
  bool is_wanted = false;
  vector_each (shipment, &releaser->shipments) {
    const struct package *package = shipment->package;
    if (package->is_barred || package->stays)
      return false;
    is_wanted |= shipment->has_news || has_clients(package);
  }
  return is_wanted;
}

// A debug package is easiest to find under the version of the package that it serves.
static void choose_number(struct releaser *releaser) {
  const struct release *first = releaser->shipments.items[0].package->last;
  uint64_t next = 1;
  releaser->is_repeat = true;
  vector_each (shipment, &releaser->shipments) {
    const struct release *last = shipment->package->last;
    releaser->is_repeat &=
        first && last && last->number == first->number &&
        !strcmp(last->content, digest_name(&releaser->scratch, shipment->content));
    next = max_u64(next, last ? last->number + 1 : 1);
    vector_each (tie, &shipment->ties)
      next = max_u64(next, tie->number);
  }
  releaser->number = first && releaser->is_repeat ? first->number : next;
}

static bool rebuild(struct releaser *releaser, const struct shipment *shipment) {
  struct batch *batch = releaser->batch;
  struct package *package = shipment->package;
  const struct workspace *workspace = &batch->workshop.workspace;
  struct error *error = &releaser->error;
  const char *path = NULL;
  int scratch = workspace_create(workspace, &releaser->scratch, &path, error);
  if (scratch < 0)
    return false;
  unlink(path);
  int output = workspace_create(workspace, &batch->arena, &package->item.destination.staged, error);
  const struct rebuilding rebuilding = {
      package->file,
      &package->shelved.contents,
      suffix_for(batch->manifest, releaser->number, &releaser->scratch),
      batch->workshop.jobs,
      output,
      scratch,
      shipment->ties};
  text_vector warnings = {0};
  bool is_built = output >= 0 && package->item.input->format->rebuild(&rebuilding, error) &&
                  copy_attributes(package->file, output, &releaser->scratch, &warnings, error);
  if (output >= 0)
    close(output);
  close(scratch);
  return is_built;
}

static void discard(struct releaser *releaser) {
  vector_each (shipment, &releaser->shipments) {
    struct publication *publication = &shipment->package->item.destination;
    if (publication->staged)
      unlink(publication->staged);
    publication->staged = NULL;
  }
}

static void address(struct releaser *releaser, struct shipment *shipment) {
  struct batch *batch = releaser->batch;
  struct package *package = shipment->package;
  struct item *item = &package->item;
  struct digest numbered = {shipment->content.low ^ releaser->number, shipment->content.high};
  shipment->name = name_release(batch, package, releaser->number, &batch->arena);
  item->destination =
      (struct publication){item->input->path, package->version, shipment->name.path,
                           .content = digest_with_attributes(numbered, &package->version)};
  item->outcome.cached = is_published(&batch->site, &item->destination);
}

static bool check_for_repository(struct releaser *releaser, const struct shipment *shipment) {
  const struct package *package = shipment->package;
  const char *path = package->item.input->path;
  if (strcmp(printable_text(&releaser->scratch, path), path) != 0 ||
      strcmp(printable_text(&releaser->scratch, package->identity), package->identity) != 0)
    return fail(&releaser->error, "a repository's index takes only printable names in UTF-8");
  if (strpbrk(path, "#?"))
    return fail(&releaser->error, "clients cannot fetch a file with # or ? in its path; rename it");
  return !package->last || releaser->is_repeat ||
         package->manager->compare_versions(shipment->name.version, package->last->version) > 0 ||
         fail(&releaser->error,
              "its version %s would not replace %s, which was released; raise \"version_suffix\"",
              shipment->name.version, package->last->version);
}

static bool has_digest(const char *path, const char *wanted, struct arena *arena) {
  struct digest digest;
  struct error ignored;
  return file_digest_at(path, &digest, &ignored) && !strcmp(digest_name(arena, digest), wanted);
}

// `*is_free` becomes false if the number has gone to other bytes.
static bool stage(struct releaser *releaser, struct shipment *shipment, bool *is_free) {
  struct batch *batch = releaser->batch;
  struct package *package = shipment->package;
  const struct publication *publication = &package->item.destination;
  bool is_listed = goes_to_repository(batch, package);
  address(releaser, shipment);
  bool is_there = package->item.outcome.cached;
  const char *place = path_join(&releaser->scratch, batch->manifest->output, publication->path);
  if (!is_there && lacks_member_by_chance(package) &&
      (release_of_same_input(package) || has_good_forerunner(&batch->site, publication)))
    return fail(&releaser->error, "one of its files failed, so its earlier output stays");
  if (!is_listed)
    return is_there || rebuild(releaser, shipment);
  if (!check_for_repository(releaser, shipment))
    return false;
  *is_free =
      is_there || access(place, F_OK) ||
      (releaser->is_repeat && has_digest(place, package->last->output_digest, &releaser->scratch));
  if (!*is_free || (is_there && releaser->is_repeat)) {
    shipment->digest = *is_free ? package->last->output_digest : NULL;
    return true;
  }
  struct digest digest;
  if ((!is_there && !rebuild(releaser, shipment)) ||
      !file_digest_at(is_there ? place : publication->staged, &digest, &releaser->error))
    return false;
  shipment->digest = digest_name(&batch->arena, digest);
  *is_free = !releaser->is_repeat || !strcmp(shipment->digest, package->last->output_digest);
  return true;
}

static bool stage_all(struct releaser *releaser) {
  for (choose_number(releaser);; releaser->number++) {
    bool is_free = true;
    vector_each (shipment, &releaser->shipments)
      if (is_free && !stage(releaser, shipment, &is_free))
        return false;
    if (is_free)
      return true;
    discard(releaser);
    releaser->is_repeat = false;
  }
}

static bool publish_one(struct releaser *releaser, const struct shipment *shipment) {
  struct package *package = shipment->package;
  struct item *item = &package->item;
  if (!file_unchanged(package->file, &item->input->status, &package->version))
    return fail(&releaser->error, CHANGED_REASON);
  return publish_item(releaser->batch, item, &item->destination, &releaser->error);
}

static void note_release(struct releaser *releaser, const struct shipment *shipment) {
  struct arena *arena = &releaser->batch->arena;
  struct package *package = shipment->package;
  struct outcome *outcome = &package->item.outcome;
  package->release =
      (struct release){goes_to_repository(releaser->batch, package) ? package->identity : NULL,
                       package->manager ? package->manager->name : NULL,
                       releaser->number,
                       shipment->name.version,
                       package->item.input->path,
                       digest_name(arena, package->version.digest),
                       digest_name(arena, shipment->content),
                       shipment->name.path,
                       shipment->digest,
                       .is_listed = true,
                       .is_stock = !shipment->has_news};
  outcome_overrule(outcome, STATUS_REWRITTEN, REASON_NONE, NULL);
  outcome->as_package.output = shipment->name.path;
  outcome->as_package.version = shipment->name.version;
  outcome->as_package.is_stock = !shipment->has_news;
}

static bool release_shipments(struct releaser *releaser) {
  vector_each (shipment, &releaser->shipments)
    if (!digest_content(releaser, shipment))
      return false;
  if (!is_wanted(releaser))
    return true;
  if (!stage_all(releaser))
    return false;
  vector_each (shipment, &releaser->shipments)
    if (!publish_one(releaser, shipment))
      return false;
  vector_each (shipment, &releaser->shipments)
    note_release(releaser, shipment);
  return true;
}

static void release_twins(struct batch *batch, struct package *first) {
  struct releaser releaser = {.batch = batch};
  bool stays = false;
  vector_each (twin, &first->twins) {
    vector_push(&releaser.scratch, &releaser.shipments,
                {*twin, .ties = aim_at_debug_files(batch, *twin)});
    stays |= (*twin)->stays || !(*twin)->shelved.tree;
  }
  vector_each (twin, &first->twins)
    (*twin)->stays = stays;
  if (!release_shipments(&releaser))
    vector_each (twin, &first->twins)
      item_fail(batch, &(*twin)->item, REASON_NOT_PUBLISHED, releaser.error.text);
  discard(&releaser);
  arena_release(&releaser.scratch);
}

static bool serves_others(const struct package *package) {
  vector_each (twin, &package->twins)
    if ((*twin)->served.count)
      return true;
  return false;
}

void release_packages(struct batch *batch) {
  package_list rounds[2] = {0};
  vector_each (package, &batch->packages)
    if (*package == (*package)->twins.items[0])
      vector_push(&batch->arena, &rounds[serves_others(*package)], *package);
  for (size_t i = 0; i < COUNT_OF(rounds); i++)
    for_each_package(batch, &rounds[i], "packing", release_twins);
}
