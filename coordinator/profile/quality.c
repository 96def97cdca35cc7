#include "coordinator/profile/quality.h"

#include <inttypes.h>

#include "common/base/numbers.h"

#define LINE_SHIFT 6
#define PERCENT 100
// A profile is thin if more time than this, in percent, goes to lines of code that it missed.
#define THIN_SHARE 10
// What more recording should bring that share down to.
#define GOOD_SHARE 5
#define FEWEST_SAMPLES 200

const char *counts_kind(const struct counts *counts) {
  bool exact = counts->edges.count || counts->entries.count || counts->carried.count;
  bool branches = counts->branches.count || counts->ranges.count;
  if (exact + branches + (counts->samples.count != 0) > 1)
    return "mixed";
  if (exact || branches)
    return exact ? "exact" : "branches";
  return counts->samples.count ? "samples" : "none";
}

// Good and Turing: the chance that the next sample falls where none has is the share of samples
// that are alone where they fell.
static uint64_t lonely_samples(const count_vector *samples, uint64_t weight) {
  uint64_t lonely = 0;
  for (size_t i = 0; i < samples->count;) {
    uint64_t line = samples->items[i].from >> LINE_SHIFT;
    uint64_t total = 0;
    for (; i < samples->count && samples->items[i].from >> LINE_SHIFT == line; i++)
      total = add_saturating(total, samples->items[i].count);
    lonely += total <= weight;
  }
  return lonely;
}

const char *thinness_warning(const struct counts *counts, uint64_t recorded, struct arena *arena) {
  if (strcmp(counts_kind(counts), "samples") != 0)
    return NULL;
  uint64_t weight = max_u64(counts->sample_weight, 1);
  uint64_t samples = max_u64(count_vector_total(&counts->samples) / weight, 1);
  uint64_t missed = min_u64(lonely_samples(&counts->samples, weight) * PERCENT / samples, PERCENT);
  if (missed <= THIN_SHARE && samples >= FEWEST_SAMPLES)
    return NULL;
  // In large programs, twice the samples miss about three fifths as much.
  uint64_t factor = 1;
  for (uint64_t share = missed * PERCENT;
       share > (uint64_t)GOOD_SHARE * PERCENT || samples * factor < FEWEST_SAMPLES;
       share = share * 3 / 5)
    factor *= 2;
  recorded = recorded ? recorded : samples;
  const char *loss =
      missed > THIN_SHARE
          ? arena_format(arena, "miss code that takes about %" PRIu64 "%% of the time", missed)
          : "are too few to rank its paths";
  return arena_format(arena,
                      "thin profile: its %" PRIu64 " samples %s; record %" PRIu64
                      " times as many (%" PRIu64 "), or instrument",
                      recorded, loss, factor, multiply_saturating(recorded, factor));
}
