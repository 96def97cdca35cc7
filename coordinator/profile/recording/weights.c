#include "coordinator/profile/recording/weights.h"

#define SERIES_BITS 62
#define SERIES_TERMS 18
#define LOGARITHM_OF_TWO UINT64_C(0x2c5c85fdf473de6b) // With SERIES_BITS.
#define ROUNDING_ERROR_DIVISOR 100

// By Taylor's series, since exp2() differs in its last bit between C libraries.
uint64_t fading_factor(uint64_t age, uint64_t half_life) {
  if (!half_life)
    return WHOLE_FACTOR;
  if (age / half_life > FACTOR_BITS)
    return 0;
  const uint64_t one = (uint64_t)1 << SERIES_BITS;
  uint64_t exponent = scale_saturating(LOGARITHM_OF_TWO, age % half_life, half_life);
  uint64_t power = one;
  for (uint64_t term = SERIES_TERMS; term; term--)
    power = one - scale_saturating(power, exponent, one) / term;
  return power >> (SERIES_BITS - FACTOR_BITS + age / half_life);
}

// To the nearest, but a count that was not zero must not say that its code never ran.
static uint64_t weighed(uint64_t count, uint64_t factor) {
  unsigned __int128 product = (unsigned __int128)count * factor + WHOLE_FACTOR / 2;
  return max_u64(saturate(product >> FACTOR_BITS), count != 0);
}

// Downwards, or a small count would outlive any number of short steps.
static uint64_t faded(uint64_t count, uint64_t factor) {
  return (uint64_t)((unsigned __int128)count * factor >> FACTOR_BITS);
}

static void scale_counts(struct counts *counts, uint64_t (*scale)(uint64_t count, uint64_t factor),
                         uint64_t factor) {
  if (factor % WHOLE_FACTOR || !factor)
    counts_allow_fractions(counts);
  counts->starts = scale(counts->starts, factor);
  for (size_t i = 0; i < COUNT_VECTORS; i++)
    vector_each (count, counts_vector(counts, i))
      count->count = scale(count->count, factor);
}

static uint64_t lightest_of(const struct recording *recording) {
  return recording->weighing.lightest ? recording->weighing.lightest : WHOLE_FACTOR;
}

void recording_weigh(struct recording *recording, double weight) {
  uint64_t factor = (uint64_t)(weight * (double)WHOLE_FACTOR);
  if (factor == WHOLE_FACTOR)
    return;
  scale_counts(&recording->counts, weighed, factor);
  uint64_t lightest = weighed(lightest_of(recording), factor);
  recording->weighing.lightest = lightest < WHOLE_FACTOR ? lightest : 0;
}

static unsigned __int128 left_after(uint64_t plain_samples, unsigned __int128 loss) {
  unsigned __int128 all = (unsigned __int128)plain_samples << LOSS_BITS;
  return loss < all ? all - loss : 0;
}

static unsigned __int128 wide_faded(unsigned __int128 value, uint64_t factor) {
  return (value >> FACTOR_BITS) * factor + (value % WHOLE_FACTOR * factor >> FACTOR_BITS);
}

void recording_fade(struct recording *recording, uint64_t factor) {
  if (factor == WHOLE_FACTOR)
    return;
  scale_counts(&recording->counts, faded, factor);
  struct weighing *weighing = &recording->weighing;
  uint64_t samples = recording->plain_samples;
  unsigned __int128 squares = wide_faded(left_after(samples, weighing->loss_of_squares), factor);
  weighing->loss = left_after(samples, wide_faded(left_after(samples, weighing->loss), factor));
  weighing->loss_of_squares = left_after(samples, wide_faded(squares, factor));
}

// Kish's effective sample size.
double effective_samples(uint64_t plain_samples, const struct weighing *weighing) {
  double sum = (double)left_after(plain_samples, weighing->loss);
  double squares = (double)left_after(plain_samples, weighing->loss_of_squares);
  double effective = squares > 0 ? sum * sum / squares / (double)((uint64_t)1 << LOSS_BITS) : 0;
  return effective > 0 && effective < (double)plain_samples ? effective : (double)plain_samples;
}

// Returns whether there were any.
static bool drop_faded_records(struct recording *recording) {
  bool has_dropped = false;
  for (size_t i = 0; i < COUNT_VECTORS; i++) {
    count_vector *counts = counts_vector(&recording->counts, i);
    uint64_t faintest = (uint64_t)1
                        << (counts_bits(&recording->counts, i) - HALF_LIVES_TO_FADE_AWAY);
    faintest = max_u64(faded(faintest, lightest_of(recording)), 1);
    size_t kept = 0;
    vector_each (count, counts)
      if (count->count >= faintest)
        counts->items[kept++] = *count;
    has_dropped |= kept < counts->count;
    counts->count = kept;
  }
  return has_dropped;
}

static void drop_idle_functions(struct recording *recording) {
  size_t kept = 0;
  vector_each (function, &recording->functions) {
    struct counts own = counts_slice(&recording->counts, function->address,
                                     add_saturating(function->address, function->size));
    if (!counts_empty(&own))
      recording->functions.items[kept++] = *function;
  }
  recording->functions.count = kept;
}

static uint64_t placed_samples(const struct profile *profile) {
  uint64_t samples = 0;
  vector_each (recording, &profile->recordings)
    samples = add_saturating(samples, (*recording)->samples);
  return samples;
}

void profile_drop_faded(struct profile *profile) {
  uint64_t placed = placed_samples(profile);
  size_t kept = 0;
  vector_each (each, &profile->recordings) {
    struct recording *recording = *each;
    bool may_have_faded = recording->weighing.is_dated && recording->counts.has_fractions;
    if (may_have_faded && drop_faded_records(recording))
      drop_idle_functions(recording);
    if (may_have_faded && counts_empty(&recording->counts))
      recording_free(recording);
    else
      profile->recordings.items[kept++] = recording;
  }
  profile->recordings.count = kept;
  // Or the samples of the builds that are gone would seem to have been in no image.
  if (placed) {
    profile->samples = scale_saturating(profile->samples, placed_samples(profile), placed);
    profile->branches = scale_saturating(profile->branches, placed_samples(profile), placed);
  }
}

// The whole number for a count with `bits`, once that is doubled `doublings` times.
static uint64_t rounded(uint64_t count, unsigned bits, unsigned doublings) {
  unsigned __int128 doubled = (unsigned __int128)count << doublings;
  return max_u64(saturate((doubled + ((uint64_t)1 << bits) / 2) >> bits), count != 0);
}

static bool rounds_well(struct counts *counts, unsigned doublings) {
  for (size_t i = 0; i < COUNT_VECTORS; i++) {
    unsigned bits = counts_bits(counts, i);
    unsigned __int128 total = 0;
    unsigned __int128 error = 0;
    vector_each (count, counts_vector(counts, i)) {
      unsigned __int128 before = (unsigned __int128)count->count << doublings;
      unsigned __int128 after = (unsigned __int128)rounded(count->count, bits, doublings) << bits;
      total += before;
      error += before > after ? before - after : after - before;
    }
    if (error > total / ROUNDING_ERROR_DIVISOR)
      return false;
  }
  return true;
}

void counts_round(struct counts *counts) {
  unsigned doublings = 0;
  while (doublings < counts_sampled_bits(counts) && !rounds_well(counts, doublings))
    doublings++;
  for (size_t i = 0; i < COUNT_VECTORS; i++)
    vector_each (count, counts_vector(counts, i))
      count->count = rounded(count->count, counts_bits(counts, i), doublings);
  counts->starts = rounded(counts->starts, counts_exact_bits(counts), doublings);
  counts->sample_weight = rounded(counts->sample_weight, counts_sampled_bits(counts), doublings);
  counts->has_fractions = false;
}
