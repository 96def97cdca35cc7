#include "coordinator/trial/interval.h"

#include <math.h>
#include <stdlib.h>

// Half the width of the narrowest interval. A few rounds may agree by luck, and less than this is
// no difference that a user would want an output held back for.
#define RESOLUTION 0.01
#define SHORTEST_SECONDS 1e-6

enum {
  FEWEST_ROUNDS = 4,
  FEWEST_TO_SETTLE = 6,
  MOST_ROUNDS = 1000,
  TRIMMED_SHARE = 5, // One in so many rounds is set aside at each end.
  // A large effect is known well enough once it is so many times the interval's half.
  GAIN_CLARITY = 12,
  LOSS_CLARITY = 3,
};

// Of logarithms.
struct estimate {
  double mean;
  double margin;
};

struct rounds {
  size_t count;
  double ratios[MOST_ROUNDS]; // Logarithms, in no order.
  double before_sum;          // Likewise.
  double elapsed_seconds;
};

// Student's t for 99%. The race looks after every other round whether it may stop, and each look is
// a chance to be wrong. This level leaves room for that within one in twenty.
static double critical_value(size_t freedom) {
  static const struct {
    size_t freedom;
    double value;
  } table[] = {{3, 5.841},  {4, 4.604},  {5, 4.032},  {6, 3.707},  {7, 3.499},  {9, 3.250},
               {11, 3.106}, {15, 2.947}, {20, 2.845}, {30, 2.750}, {60, 2.660}, {120, 2.617}};
  size_t row = COUNT_OF(table) - 1;
  while (row && table[row].freedom > freedom)
    row--;
  return table[row].value;
}

static int compare_numbers(const void *left, const void *right) {
  double a = *(const double *)left;
  double b = *(const double *)right;
  return (a > b) - (a < b);
}

// A trimmed mean, since a neighbour can ruin any one run, with the interval of Tukey and
// McLaughlin: its variance is that of all values, with the trimmed ones moved to the nearest kept.
static struct estimate estimate_from(struct rounds *rounds) {
  size_t count = rounds->count;
  size_t trimmed = (count - FEWEST_ROUNDS) / TRIMMED_SHARE;
  size_t kept = count - 2 * trimmed;
  qsort(rounds->ratios, count, sizeof(double), compare_numbers);
  const double *values = rounds->ratios + trimmed;
  double sum = 0;
  for (size_t i = 0; i < kept; i++)
    sum += values[i];
  double centre = (sum + (double)trimmed * (values[0] + values[kept - 1])) / (double)count;
  double squares = 0;
  for (size_t i = 0; i < kept; i++)
    squares += (double)(i && i < kept - 1 ? 1 : 1 + trimmed) * pow(values[i] - centre, 2);
  double margin = critical_value(kept - 1) * sqrt(squares / (double)(kept * (kept - 1)));
  return (struct estimate){sum / (double)kept, fmax(margin, RESOLUTION)};
}

static bool is_settled(struct estimate estimate, double suspected) {
  if (estimate.margin <= RESOLUTION)
    return true;
  if (suspected > 0)
    return estimate.margin <= fabs(estimate.mean - suspected / 2) + suspected / 4;
  return estimate.margin <= fabs(estimate.mean) / (estimate.mean < 0 ? GAIN_CLARITY : LOSS_CLARITY);
}

static bool run_round(const struct contest *contest, bool after_leads, struct rounds *rounds) {
  double times[SIDE_COUNT];
  for (int turn = 0; turn < SIDE_COUNT; turn++) {
    enum side side = turn == after_leads ? SIDE_BEFORE : SIDE_AFTER;
    struct lap lap;
    if (!contest->run(contest->context, side, &lap))
      return false;
    times[side] = log(fmax(lap.cpu_seconds, SHORTEST_SECONDS));
    rounds->elapsed_seconds += lap.elapsed_seconds;
  }
  rounds->ratios[rounds->count++] = times[SIDE_AFTER] - times[SIDE_BEFORE];
  rounds->before_sum += times[SIDE_BEFORE];
  return true;
}

bool contest_decide(const struct contest *contest, struct race_result *result) {
  uint64_t state = contest->seed;
  struct rounds rounds = {0};
  if (!run_round(contest, next_random(&state) & 1, &rounds))
    return false;
  rounds = (struct rounds){.elapsed_seconds = rounds.elapsed_seconds};
  struct estimate estimate = {0};
  for (bool is_over = false; !is_over;) {
    // Each side leads once in two rounds, but in no pattern that periodic noise could follow.
    bool after_leads = next_random(&state) & 1;
    if (!run_round(contest, after_leads, &rounds) || !run_round(contest, !after_leads, &rounds))
      return false;
    if (rounds.count < FEWEST_ROUNDS)
      continue;
    estimate = estimate_from(&rounds);
    is_over = rounds.count == MOST_ROUNDS || rounds.elapsed_seconds >= contest->budget_seconds ||
              (rounds.count >= FEWEST_TO_SETTLE && is_settled(estimate, contest->suspected));
  }
  *result = (struct race_result){exp(estimate.mean), exp(estimate.mean - estimate.margin),
                                 exp(estimate.mean + estimate.margin),
                                 exp(rounds.before_sum / (double)rounds.count), rounds.count};
  return true;
}
