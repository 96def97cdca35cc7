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
// Fading is mentioned if it costs a part in so many of the samples.
#define NOTABLE_FADING 4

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
// that are alone where they fell. Returns their weight.
static uint64_t lonely_samples(const struct counts *counts) {
  const count_vector *samples = &counts->samples;
  uint64_t lonely = 0;
  for (size_t i = 0; i < samples->count;) {
    uint64_t line = samples->items[i].from >> LINE_SHIFT;
    uint64_t total = 0;
    for (; i < samples->count && samples->items[i].from >> LINE_SHIFT == line; i++)
      total = add_saturating(total, samples->items[i].count);
    lonely += total <= counts_lone_sample(counts) ? total : 0;
  }
  return lonely;
}

const char *thinness_warning(const struct counts *counts, uint64_t recorded, struct arena *arena) {
  if (strcmp(counts_kind(counts), "samples") != 0)
    return NULL;
  uint64_t total = max_u64(count_vector_total(&counts->samples), 1);
  uint64_t samples = max_u64(total / counts_one_sample(counts), 1);
  uint64_t missed = min_u64(scale_saturating(lonely_samples(counts), PERCENT, total), PERCENT);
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
  const char *worth = counts->has_fractions && samples < recorded - recorded / NOTABLE_FADING
                          ? arena_format(arena, ", worth %" PRIu64 " once faded,", samples)
                          : "";
  return arena_format(arena,
                      "thin profile: its %" PRIu64 " samples%s %s; record %" PRIu64
                      " times as many (%" PRIu64 "), or instrument",
                      recorded, worth, loss, factor,
                      multiply_saturating(*worth ? samples : recorded, factor));
}
