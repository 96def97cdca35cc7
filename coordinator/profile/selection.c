#include "coordinator/profile/selection.h"

#include "coordinator/profile/builds.h"
#include "coordinator/profile/census.h"
#include "coordinator/profile/quality.h"
#include "coordinator/profile/recording/outlines.h"
#include "coordinator/profile/recording/weights.h"
#include "coordinator/profile/relation.h"
#include "coordinator/profile/stale/carry.h"

// The least shares of a recording that must find a place, if nothing else says whose it is.
#define LEAST_SYMBOLIC_SHARE (SHARE_SCALE / 2)
#define LEAST_ADDRESSED_SHARE (SHARE_SCALE * 9 / 10)
// Below this, a profile is worth recording again.
#define GOOD_SHARE (SHARE_SCALE * 4 / 5)

#define UNLIKE_BUILD "a profile of another build has too little code in common with this one"
#define MISFIT_ADVICE                                                                              \
  "if it was recorded on an output in a container or chroot, record it with `perf record "         \
  "--buildid-mmap`, and list that output among \"profiles\""

struct selection {
  const struct profile_subject *subject;
  struct arena *arena;
  struct arena scratch;
  struct image_profile *result;
  recording_vector *used;
  outlined_function_vector outlines; // Of the subject.
  struct function_index *index;      // Of those, once they are needed.
  uint64_t recorded_weight;
  uint64_t placed_weight;
  uint64_t plain_samples;
  unsigned __int128 weighted_samples; // With SAMPLED_FRACTION_BITS.
  struct weighing weighing;
  const char *complaint; // About a recording that could not be used.
  bool has_dated_misfit; // Of another build, with too little code in common.
};

static uint32_t share_of(uint64_t part, uint64_t whole) {
  return whole ? (uint32_t)min_u64(scale_saturating(part, SHARE_SCALE, whole), SHARE_SCALE) : 0;
}

static void take(struct selection *selection, struct recording *recording, struct counts counts,
                 uint64_t placed) {
  struct image_profile *result = selection->result;
  counts_append(selection->arena, &result->counts, counts);
  result->samples = add_saturating(result->samples, recording->samples);
  result->branches = add_saturating(result->branches, recording->branches);
  result->translated |= recording->translated;
  selection->placed_weight = add_saturating(selection->placed_weight, placed);
  selection->recorded_weight =
      add_saturating(selection->recorded_weight, counts_weight(&recording->counts));
  selection->plain_samples = add_saturating(selection->plain_samples, recording->plain_samples);
  selection->weighted_samples +=
      (unsigned __int128)count_vector_total(&recording->counts.samples)
      << (SAMPLED_FRACTION_BITS - counts_sampled_bits(&recording->counts));
  weighing_add(&selection->weighing, &recording->weighing);
  vector_push(selection->arena, selection->used, recording);
  vector_push(selection->arena, &result->recordings, recording_id(recording, selection->arena));
}

static void complain(struct selection *selection, const char *complaint) {
  selection->result->stale = true;
  selection->complaint = complaint;
}

static void take_same(struct selection *selection, struct recording *recording) {
  struct counts counts = recording->counts;
  if (!recording->functions.count)
    counts = counts_in_image(recording, selection->subject->image, &selection->scratch);
  uint64_t placed = counts_weight(&counts);
  uint64_t recorded = counts_weight(&recording->counts);
  if (fits_well_enough(placed, recorded)) {
    take(selection, recording, counts, placed);
    return;
  }
  complain(selection,
           arena_format(selection->arena,
                        "only %u%% of a profile fits this build, so it is not used; " MISFIT_ADVICE,
                        share_of(placed, recorded) * 100 / SHARE_SCALE));
}

// A branch counts as placed only if its source is: fdata would else fit any program with a main().
static uint64_t weight_from_inside(const struct counts *counts) {
  struct counts inside = counts_slice(counts, 1, UINT64_MAX);
  return counts_weight(&inside);
}

static void take_unnamed(struct selection *selection, struct recording *recording) {
  struct counts counts = counts_in_image(recording, selection->subject->image, &selection->scratch);
  bool by_symbols = recording->space == SPACE_SYMBOLS;
  if (share_of(weight_from_inside(&counts), weight_from_inside(&recording->counts)) <
      (by_symbols ? LEAST_SYMBOLIC_SHARE : LEAST_ADDRESSED_SHARE))
    return;
  take(selection, recording, counts, counts_weight(&counts));
  if (!by_symbols)
    vector_push(selection->arena, &selection->result->warnings,
                "a pre-aggregated profile that names no image was used because its addresses fit; "
                "`bfarm profile convert --image` ties it to one");
}

static bool take_stale(struct selection *selection, struct recording *recording,
                       struct error *error) {
  const struct profile_subject *subject = selection->subject;
  struct arena *scratch = &selection->scratch;
  if (recording->is_misnamed) {
    complain(selection,
             "a profile does not fit the build that it names, so it is not used; " MISFIT_ADVICE);
    return true;
  }
  outlined_function_vector old;
  if (!outline_recording(recording, subject->workers, scratch, &old, error))
    return false;
  if (!old.count) {
    complain(
        selection,
        arena_format(selection->arena,
                     "a profile was recorded on another build (%s), which cannot be found; list "
                     "that file among \"profiles\", or run `bfarm profile merge` where it is",
                     recording->build_id.size ? bytes_to_hex(scratch, recording->build_id)
                                              : "without a build-id"));
    return true;
  }
  struct outline_job job = {subject->workers, subject->image, subject->name, NULL};
  if (!selection->index) {
    if (!outline_image(&job, scratch, &selection->outlines, error))
      return false;
    selection->index = function_index_of(&selection->outlines, scratch);
  }

  struct counts counts = {.starts = recording->counts.starts,
                          .has_fractions = recording->counts.has_fractions};
  uint64_t placed = carry_counts(&recording->counts, &old, selection->index, scratch, &counts);
  if (!placed || !fits_well_enough(placed, counts_weight(&recording->counts))) {
    if (recording->weighing.is_dated)
      selection->has_dated_misfit = true;
    else
      complain(selection, UNLIKE_BUILD);
    return true;
  }
  take(selection, recording, counts, placed);
  selection->result->stale = true;
  return true;
}

static bool take_related(struct selection *selection, const recording_vector *recordings,
                         enum relation relation, struct error *error) {
  vector_each (each, recordings) {
    struct recording *recording = *each;
    if (relation_of(recording, selection->subject) != relation)
      continue;
    if (relation == RELATION_SAME)
      take_same(selection, recording);
    else if (relation == RELATION_UNNAMED)
      take_unnamed(selection, recording);
    else if (!counts_empty(&recording->counts) && !take_stale(selection, recording, error))
      return false;
  }
  return true;
}

// A library's upgrade often changes the version in its name, and the first few samples of the new
// one must not displace all before. Dated profiles make way for new ones by fading instead.
static bool take_dated_namesakes(struct selection *selection, const recording_vector *recordings,
                                 struct error *error) {
  recording_vector dated = {0};
  vector_each (recording, recordings)
    if ((*recording)->weighing.is_dated)
      vector_push(&selection->scratch, &dated, *recording);
  // One that does not fit is another program's, and no cause for complaint.
  const char *complaint = selection->complaint;
  bool was_stale = selection->result->stale;
  size_t used = selection->used->count;
  bool done = take_related(selection, &dated, RELATION_NAMESAKE, error);
  selection->complaint = complaint;
  selection->result->stale = was_stale || selection->used->count > used;
  return done;
}

static bool gather(struct selection *selection, const recording_vector *recordings,
                   struct error *error) {
  if (!take_related(selection, recordings, RELATION_SAME, error) ||
      !take_related(selection, recordings, RELATION_UNNAMED, error) ||
      !take_related(selection, recordings, RELATION_EARLIER, error))
    return false;
  // A namesake may be another program altogether, so it is the last resort.
  bool done = selection->used->count
                  ? take_dated_namesakes(selection, recordings, error)
                  : take_related(selection, recordings, RELATION_NAMESAKE, error);
  // Hosts of another architecture have the same paths, which is no news while any profile fits.
  if (selection->has_dated_misfit && !selection->used->count && !selection->complaint)
    complain(selection, UNLIKE_BUILD);
  return done;
}

static struct digest digest_of_counts(struct counts *counts) {
  struct digest digests[COUNT_VECTORS + 1] = {{counts->sample_weight, counts->starts}};
  for (size_t i = 0; i < COUNT_VECTORS; i++) {
    const count_vector *vector = counts_vector(counts, i);
    digests[i + 1] = digest_of(
        (struct bytes){(const uint8_t *)vector->items, vector->count * sizeof *vector->items});
  }
  struct digest digest = digest_of((struct bytes){(const uint8_t *)digests, sizeof digests});
  digest.low ^= counts->has_fractions;
  return digest;
}

// The statistics of samples take this for one, and so see as many as the profile is worth.
static uint64_t weight_of_one_sample(const struct selection *selection) {
  if (!selection->result->counts.has_fractions)
    return saturate(selection->weighted_samples >> SAMPLED_FRACTION_BITS) /
           max_u64(selection->plain_samples, 1);
  double samples = effective_samples(max_u64(selection->plain_samples, 1), &selection->weighing);
  double weight = (double)selection->weighted_samples / samples;
  return weight < (double)INT64_MAX ? (uint64_t)weight : INT64_MAX;
}

static void sum_up(struct selection *selection) {
  struct image_profile *result = selection->result;
  struct arena *arena = selection->arena;
  counts_normalize(&result->counts);
  result->counts.sample_weight = weight_of_one_sample(selection);
  result->digest = digest_of_counts(&result->counts);
  result->kind = counts_kind(&result->counts);
  result->matched = share_of(selection->placed_weight, selection->recorded_weight);

  result->thinness = thinness_warning(&result->counts, result->samples, arena);
  if (result->thinness)
    vector_push(arena, &result->warnings, result->thinness);
  if (selection->complaint)
    vector_push(arena, &result->warnings, selection->complaint);
  if (selection->recorded_weight && result->matched < GOOD_SHARE)
    vector_push(arena, &result->warnings,
                arena_format(arena, "only %u%% of its profile fits this build; record a new one",
                             result->matched * 100 / SHARE_SCALE));
}

bool select_counts(const recording_vector *recordings, const struct profile_subject *subject,
                   struct arena *arena, struct image_profile *result, recording_vector *used,
                   struct error *error) {
  *result = (struct image_profile){0};
  struct selection selection = {.subject = subject, .arena = arena, .result = result, .used = used};
  bool done = gather(&selection, recordings, error);
  sum_up(&selection);
  arena_release(&selection.scratch);
  return done;
}
