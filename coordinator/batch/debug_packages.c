#include "coordinator/batch/debug_packages.h"

struct debug_source {
  const char *key; // The build-id, and the family: another build may have the same file.
  struct package *package;
  struct packed_image *image;
};
typedef VECTOR(struct debug_source) debug_sources;

static const char *key_for(const struct package *package, const struct packed_image *image,
                           struct arena *arena) {
  return arena_format(arena, "%s %s %s", image->build_id, package->facts.source,
                      package->facts.version);
}

static bool can_be_paired(const struct package *package, const struct packed_image *image) {
  return package->manager && image->build_id;
}

static bool has_debug_files(const struct package *package) {
  vector_each (image, &package->shelved.contents.images)
    if (image->is_debug_file)
      return true;
  return false;
}

// A package that has debug files itself is released too late to be served in turn.
static void pair_members(struct batch *batch, struct package *package, const debug_sources *sources,
                         struct arena *scratch) {
  bool can_be_served = !has_debug_files(package);
  for (size_t i = 0; i < package->members.count; i++) {
    const struct packed_image *image = &package->shelved.contents.images.items[i];
    struct item *member = package->members.items[i];
    const struct debug_source *source =
        can_be_served && can_be_paired(package, image)
            ? vector_find_text(sources, key_for(package, image, scratch))
            : NULL;
    if (image->is_debug_file)
      member->candidate->ruled_out =
          (struct ruling){STATUS_UNCHANGED, REASON_DEBUG_FILE, "it is a separate debug file"};
    if (!source)
      continue;
    member->candidate->original.debug_file =
        (struct given_file){source->package->shelved.tree, source->image->path};
    vector_push(&batch->arena, &source->package->served, {source->image, package, member});
  }
}

void pair_debug_files(struct batch *batch) {
  struct arena scratch = {0};
  debug_sources sources = {0};
  vector_each (package, &batch->packages)
    vector_each (image, &(*package)->shelved.contents.images)
      if (image->is_debug_file && can_be_paired(*package, image))
        vector_push(&scratch, &sources, {key_for(*package, image, &scratch), *package, image});
  vector_sort_by_text(&sources);
  vector_each (package, &batch->packages)
    pair_members(batch, *package, &sources, &scratch);
  arena_release(&scratch);
}

// Of two images with one build-id, the package has room for the first one's debug file alone.
static void aim_at(const struct served_image *served, struct arena *arena) {
  const struct outcome *outcome = &served->member->outcome;
  if (served->debug_file->replacement || outcome->status != STATUS_REWRITTEN ||
      !outcome->result->wrote_debug_output)
    return;
  served->debug_file->replacement = served->member->candidate->variant->debug_file;
  served->debug_file->new_build_id = bytes_to_hex(arena, outcome->result->build_id);
}

tie_vector aim_at_debug_files(struct batch *batch, struct package *package) {
  tie_vector ties = {0};
  vector_each (served, &package->served) {
    const struct package *owner = served->owner;
    package->stays |= owner->stays || owner->item.outcome.status == STATUS_FAILED;
    if (owner->item.outcome.status != STATUS_REWRITTEN)
      continue;
    aim_at(served, &batch->arena);
    if (!ties.count || vector_last(&ties)->name != owner->facts.name)
      vector_push(&batch->arena, &ties,
                  {owner->facts.name, owner->release.version, owner->release.number});
  }
  return ties;
}
