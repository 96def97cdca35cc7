#include "coordinator/profile/novelty.h"

enum {
  LINE_SIZE = 64,
  // A line's share must have grown by this factor.
  LEAST_GROWTH = 16,
  // A line with fewer samples may have had none before by chance.
  LEAST_SAMPLES = 4,
};

static address_vector lines_of(struct counts counts, struct arena *arena) {
  address_vector lines = {0};
  for (size_t i = 0; i < COUNT_VECTORS; i++)
    vector_each (count, counts_vector(&counts, i))
      vector_push(arena, &lines, count->from / LINE_SIZE * LINE_SIZE);
  vector_sort(&lines);
  return lines;
}

static bool may_be_chance(const struct counts *line) {
  struct counts samples = {.samples = line->samples, .has_fractions = line->has_fractions};
  return counts_weight(&samples) == counts_weight(line) &&
         count_vector_total(&line->samples) / counts_one_sample(line) < LEAST_SAMPLES;
}

double novel_share(const struct counts *counts, const struct counts *earlier) {
  double total = (double)counts_weight(counts);
  double earlier_total = (double)counts_weight(earlier);
  if (total == 0 || earlier_total == 0)
    return total > 0 ? 1 : 0;
  struct arena scratch = {0};
  address_vector lines = lines_of(*counts, &scratch);
  double novel = 0;
  vector_each (line, &lines) {
    if (line > lines.items && line[-1] == *line)
      continue;
    struct counts now = counts_slice(counts, *line, add_saturating(*line, LINE_SIZE));
    struct counts then = counts_slice(earlier, *line, add_saturating(*line, LINE_SIZE));
    double share = (double)counts_weight(&now) / total;
    if (!may_be_chance(&now) && share > LEAST_GROWTH * (double)counts_weight(&then) / earlier_total)
      novel += share;
  }
  arena_release(&scratch);
  return novel;
}
