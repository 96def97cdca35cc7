// What a batch would do with one file: read its profile, and rewrite it, here into memory.
#include <unistd.h>

#include "common/base/kernel.h"
#include "common/wire/frame.h"
#include "coordinator/cli/inspect/print.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/files/temporary.h"
#include "coordinator/image/link/link.h"
#include "coordinator/image/new_glibc.h"
#include "coordinator/profile/find.h"

enum {
  MOST_DEBUG_GROWTH = 8,
};

static void warn_of(const struct inspection *inspection, const text_vector *warnings) {
  if (inspection->is_one_of_many)
    warn_about(inspection->file->path, warnings);
  else
    terminal_warnings(warnings);
}

bool read_profiles(struct inspection *inspection, const struct operand *operand,
                   const text_vector *patterns, unsigned threads) {
  struct arena *arena = &inspection->arena;
  struct profile_sources sources = {
      {.words = *patterns, .counts_files_once = true, .half_life = inspection->half_life},
      .threads = threads};
  if (!find_profile_files(&sources.query, arena, NULL, &inspection->error))
    return false;
  // A profile that was recorded on the output is read back through the output's map.
  if (inspection->output)
    vector_push(arena, &sources.query.further, {inspection->output->name.path, .weight = 1});
  vector_push(arena, &sources.trees, "/");
  if (operand->kind == OPERAND_FOLDER)
    vector_each (input, &operand->found.inputs)
      vector_push(arena, &sources.images, operand_input(operand, input, arena).inside);
  inspection->profiles = profiles_read(&sources, &inspection->error);
  if (!inspection->profiles)
    return false;
  text_vector warnings = profiles_warnings(inspection->profiles);
  terminal_warnings(&warnings);
  return true;
}

bool find_counts(struct inspection *inspection) {
  const struct subject *original = inspection->original;
  const struct profile_subject subject = {&original->image, original->name, original->inside,
                                          inspection->workers};
  if (!profiles_for_image(inspection->profiles, &subject, &inspection->arena, &inspection->profile,
                          &inspection->error))
    return false;
  warn_of(inspection, &inspection->profile.warnings);
  inspection->has_profile = !counts_empty(&inspection->profile.counts);
  return true;
}

// Debug data may grow severalfold, and what might not fit the wire then needs files.
static const char *scratch_for(const struct image *image) {
  if (image->file.bytes.size < FRAME_SIZE_LIMIT / MOST_DEBUG_GROWTH)
    return NULL;
  return temporary_files_folder();
}

static struct recipe optimizing_recipe(const struct inspection *inspection) {
  const struct subject *original = inspection->original;
  struct recipe recipe = default_recipe(MODE_OPTIMIZE);
  if (belongs_to_new_glibc(inspection->searched_trees, &original->image, original->root,
                           original->inside))
    recipe.switches |= SWITCH_BIT(ASSUME_NEW_GLIBC);
  return recipe;
}

static bool rehearse(struct inspection *inspection, struct recipe recipe) {
  struct arena *arena = &inspection->arena;
  const struct subject *original = inspection->original;
  // A file in memory leaves nothing behind, however this process ends.
  inspection->rehearsal_file = memory_file_open("bfarm-rehearsal");
  if (inspection->rehearsal_file < 0)
    return fail_errno(&inspection->error, "cannot make a file in memory");
  struct image_job job = {
      .image = &original->image,
      .name = original->name,
      .recipe = recipe,
      .counts = uses_profile(&recipe) ? &inspection->profile.counts : NULL,
      .output = inspection->rehearsal_file,
      .output_path = arena_format(arena, "/proc/%d/fd/%d", getpid(), inspection->rehearsal_file),
      .scratch = scratch_for(&original->image),
      .root = original->root,
      .path = original->inside,
      .debug_output = -1,
  };
  rewrite_image(inspection->workers, &job, arena, &inspection->rehearsal);
  warn_of(inspection, &inspection->rehearsal.warnings);
  if (inspection->rehearsal.status == STATUS_FAILED)
    return fail(&inspection->error, "%s: %s", original->path, inspection->rehearsal.reason);
  if (inspection->rehearsal.status != STATUS_REWRITTEN)
    return true;
  struct subject *output = arena_new(arena, struct subject);
  const struct location location = plain_location("the trial's output", job.output_path);
  if (!subject_open(&location, output, &inspection->error))
    return false;
  inspection->output = output;
  return true;
}

bool try_rewriting(struct inspection *inspection) {
  return rehearse(inspection, inspection->has_profile ? optimizing_recipe(inspection)
                                                      : default_recipe(MODE_SHUFFLE));
}

bool try_new_tables(struct inspection *inspection) {
  struct recipe recipe = optimizing_recipe(inspection);
  return !may_pay_without_copies(&inspection->original->image, &recipe) ||
         rehearse(inspection, recipe);
}
