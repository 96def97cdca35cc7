#include "coordinator/batch/images.h"

#include "coordinator/batch/outputs.h"
#include "coordinator/batch/settings.h"
#include "coordinator/trial/kinds.h"

struct item *add_image(struct batch *batch, const struct input_file *input, const char *tree,
                       const struct input_file *file) {
  struct arena *arena = &batch->arena;
  struct image_settings settings = settings_for(batch->manifest, file, arena);
  struct candidate *candidate = arena_new(arena, struct candidate);
  candidate->original =
      (struct original){tree, file->path, (uint64_t)file->status.st_size, settings.switches,
                        .skip_functions = settings.skip_functions};
  if (settings.exclude)
    candidate->ruled_out = (struct ruling){STATUS_UNCHANGED, REASON_EXCLUDED, EXCLUDED_REASON};
  else if (file->kind == INPUT_BAD)
    candidate->ruled_out = (struct ruling){
        STATUS_FAILED, file->is_unreadable ? REASON_SYSTEM_ERROR : REASON_DAMAGED, file->reason};
  else if (file->kind != INPUT_IMAGE)
    candidate->ruled_out = (struct ruling){STATUS_REFUSED, REASON_OTHER_KIND, file->reason};
  struct item *image = arena_new(arena, struct item);
  *image = (struct item){input, .is_excluded = settings.exclude, .candidate = candidate,
                         .destination.source = input->path};
  vector_push(arena, &batch->items, image);
  vector_push(arena, &batch->images, image);
  vector_push(arena, &batch->lineup.candidates, candidate);
  return image;
}

void add_loose_image(struct batch *batch, const struct input_file *input) {
  struct item *image = add_image(batch, input, batch->manifest->root, input);
  text_vector *installed = &image->candidate->installed;
  image->candidate->name = image->destination.path = input->path;
  image->destination.hard_links = input->hard_links;
  image->destination.links = input->links;
  vector_push(&batch->arena, installed, input->path);
  vector_append(&batch->arena, installed, input->hard_links.items, input->hard_links.count);
}

static struct publication publication_of(const struct item *image, const struct variant *variant,
                                         struct arena *arena) {
  const struct image_result *result = variant->outcome.result;
  struct publication publication = image->destination;
  if (publication.path)
    publication.input = variant->input;
  if (result->wrote_debug_output)
    publication.debug_path = debug_path_for(arena, result->build_id);
  publication.content = variant->content;
  publication.staged = variant->file;
  publication.staged_debug = variant->debug_file;
  return publication;
}

void finish_image(struct batch *batch, struct item *image) {
  const struct variant *variant = image->candidate->variant;
  if (variant && image->outcome.status == STATUS_REWRITTEN) {
    struct arena arena = {0};
    struct publication publication = publication_of(image, variant, &arena);
    struct error error;
    if ((publication.path || publication.debug_path) &&
        !publish_item(batch, image, &publication, &error))
      item_fail(batch, image, REASON_NOT_PUBLISHED, error.text);
    arena_release(&arena);
  }
  variant_remove_files(variant);
  item_announce(batch, image);
}

void take_outcome(struct item *image) {
  const char *package = image->outcome.package;
  image->outcome = candidate_outcome(image->candidate);
  image->outcome.package = package;
}

void take_outcomes(struct batch *batch) {
  vector_each (image, &batch->images)
    take_outcome(*image);
}

// Profiles that turn out to suit no image get the batch rejected, and earlier outputs must then
// stay.
static bool is_made_without_profiles(const struct batch *batch, const struct variant *variant) {
  return variant && variant->lacks_profile && variant->outcome.status == STATUS_REWRITTEN &&
         (batch->manifest->profiles.count || batch->manifest->train.count);
}

bool image_waits(const struct batch *batch, const struct item *image) {
  return !image->destination.path || has_trials(batch->manifest, BEFORE_PUBLISHING) ||
         is_made_without_profiles(batch, image->candidate->variant);
}

struct placing {
  struct site *site;
  const struct item *image;
};

// If the output folder has the variant already, not even the cached bytes are needed.
static bool is_unpublished(void *context, const struct variant *variant) {
  const struct placing *placing = context;
  struct arena arena = {0};
  struct publication publication = publication_of(placing->image, variant, &arena);
  bool is_there = is_published(placing->site, &publication);
  arena_release(&arena);
  return !is_there;
}

static void rewrite_one(void *context, size_t index) {
  struct batch *batch = context;
  struct item *image = batch->images.items[index];
  struct variant_request request = batch->lineup.request;
  request.needs_files = image_waits(batch, image) ? NULL : is_unpublished;
  request.keeps_profile = batch->manifest->repository && !image->destination.path;
  request.context = &(struct placing){&batch->site, image};
  candidate_remake(&batch->workshop, image->candidate, &request);
  if (image->candidate->variant)
    image->profile = image->candidate->variant->profile;
  take_outcome(image);
  if (!image_waits(batch, image))
    finish_image(batch, image);
}

void rewrite_images(struct batch *batch) {
  lineup_each(&batch->lineup, rewrite_one, batch);
}
