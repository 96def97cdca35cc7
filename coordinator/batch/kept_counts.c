#include "coordinator/batch/kept_counts.h"

#include <unistd.h>

#include "coordinator/batch/worth.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/profile/novelty.h"
#include "coordinator/profile/packed.h"

enum {
  KEPT_COUNTS_VERSION = 1,
  SIZE_LIMIT = INT32_MAX,
};

// How much of tonight's gain must lie in code that the kept counts did not show as hot.
static const double CLEARLY_BETTER = 0.1;

struct member_counts {
  const char *path;
  struct bytes profile;
  bool was_withheld; // By a trial. A new profile of it is no reason for a release.
};

struct kept_counts {
  uint32_t version;
  VECTOR(struct member_counts) members; // By path.
};

RECORD_TYPE(member_counts, TEXT_FIELD(member_counts, path), BYTES_FIELD(member_counts, profile),
            UNSIGNED_FIELD(member_counts, was_withheld));
RECORD_TYPE(kept_counts, UNSIGNED_FIELD(kept_counts, version),
            RECORDS_FIELD(kept_counts, members, member_counts_type));

static const char *path_for(const struct batch *batch, const char *input_digest,
                            struct arena *arena) {
  return arena_format(arena, "%s/released-counts/%s", batch->site.folder, input_digest);
}

static const char *path_of(const struct batch *batch, const struct package *package,
                           struct arena *arena) {
  return path_for(batch, digest_name(arena, package->version.digest), arena);
}

static bool read_kept(const char *path, struct arena *arena, struct kept_counts *kept) {
  struct bytes packed;
  struct error ignored;
  if (!file_read(arena, path, SIZE_LIMIT, &packed, &ignored) ||
      !record_unpack(&kept_counts_type, packed, arena, kept, &ignored))
    return false;
  vector_each (member, &kept->members)
    if (!member->path || !image_profile_unpack(member->profile, arena, &(struct image_profile){0}))
      return false;
  return kept->version == KEPT_COUNTS_VERSION;
}

static struct member_counts kept_for(const struct kept_counts *kept, const struct item *member) {
  const struct member_counts *found =
      vector_find_text(&kept->members, member->candidate->original.path);
  return found ? *found : (struct member_counts){0};
}

static double novelty_of(const struct item *member, struct bytes kept) {
  struct arena scratch = {0};
  struct image_profile before = {0};
  struct image_profile tonight = {0};
  if (kept.size)
    image_profile_unpack(kept, &scratch, &before);
  image_profile_unpack(member->profile, &scratch, &tonight);
  double novelty = novel_share(&tonight.counts, &before.counts);
  arena_release(&scratch);
  return novelty;
}

static bool is_clearly_better(const struct batch *batch, const struct package *package,
                              const struct kept_counts *kept) {
  double gain = 0;
  double further_gain = 0;
  vector_each (member, &package->members) {
    struct member_counts counts = kept_for(kept, *member);
    const struct candidate *candidate = (*member)->candidate;
    double own = counts.was_withheld || !candidate_is_rewritten(candidate)
                     ? 0
                     : (double)gain_of_copies(candidate->variant->outcome.result);
    gain += own;
    further_gain += own > 0 ? own * novelty_of(*member, counts.profile) : 0;
  }
  return further_gain > CLEARLY_BETTER * gain &&
         further_gain >= (double)batch->manifest->least_gain;
}

static void go_back(struct batch *batch, struct item *member, struct bytes kept) {
  struct candidate *candidate = member->candidate;
  candidate->original.ignores_profiles =
      !kept.size && member->profile.size && candidate_is_rewritten(candidate);
  if (!kept.size || !candidate->variant || bytes_equal(kept, member->profile))
    return;
  candidate->original.kept_profile =
      (struct bytes){arena_copy(&batch->arena, kept.data, kept.size), kept.size};
}

static void recall_one(struct batch *batch, struct package *package) {
  const struct release *last = release_of_same_input(package);
  struct arena scratch = {0};
  struct kept_counts kept;
  package->has_kept_counts = last && !last->is_stock &&
                             read_kept(path_of(batch, package, &scratch), &scratch, &kept) &&
                             !is_clearly_better(batch, package, &kept);
  vector_each (member, &package->members)
    if (package->has_kept_counts)
      go_back(batch, *member, kept_for(&kept, *member).profile);
  arena_release(&scratch);
}

static void remake_one(void *context, size_t index) {
  struct batch *batch = context;
  struct candidate *candidate = batch->lineup.candidates.items[index];
  if (candidate->original.kept_profile.size || candidate->original.ignores_profiles)
    candidate_remake(&batch->workshop, candidate, &batch->lineup.request);
}

void recall_counts(struct batch *batch) {
  for_each_package(batch, &batch->packages, "comparing profiles", recall_one);
  lineup_each(&batch->lineup, remake_one, batch);
}

// Those of members that a trial has ruled out are kept too, or each night would take them for news.
void keep_counts(struct batch *batch, const struct package *package) {
  struct arena scratch = {0};
  struct kept_counts kept = {.version = KEPT_COUNTS_VERSION};
  vector_each (member, &package->members)
    if ((*member)->profile.size)
      vector_push(&scratch, &kept.members,
                  {(*member)->candidate->original.path, (*member)->profile,
                   (*member)->candidate->ruled_out.reason != NULL});
  vector_sort_by_text(&kept.members);
  struct buffer packed = {.arena = &scratch};
  record_pack(&kept_counts_type, &kept, &packed);
  const char *path = path_of(batch, package, &scratch);
  struct error ignored;
  // For a release that has only new tables, an empty list says that it was made without counts.
  bool is_optimized = uses_profile(&batch->lineup.request.recipe) && !package->release.is_stock;
  if ((kept.members.count || is_optimized) && folder_make(path_folder(&scratch, path), &ignored))
    file_replace(path, buffer_bytes(&packed), &ignored);
  arena_release(&scratch);
}

void forget_counts(struct batch *batch, const struct package *package) {
  unlink(path_of(batch, package, &batch->arena));
}

void tidy_counts(struct batch *batch, const struct night *night) {
  struct arena scratch = {0};
  text_vector wanted = {0};
  text_vector present;
  vector_each (release, &night->releases)
    if (release->is_listed)
      vector_push(&scratch, &wanted, release->input_digest);
  texts_sort(&wanted);
  folder_list(&scratch, path_for(batch, "", &scratch), &present);
  vector_each (name, &present)
    if (!texts_contain(&wanted, *name))
      unlink(path_for(batch, *name, &scratch));
  arena_release(&scratch);
}
