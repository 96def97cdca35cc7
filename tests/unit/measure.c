// The statistics of races, and the search for outputs to blame, on simulated machines.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "coordinator/trial/culprits.h"
#include "coordinator/trial/interval.h"

enum {
  RACES = 1000,
  SEARCHES = 100,
  OUTPUTS = 7,
};

// Shares of a run's time.
struct noise {
  double jitter;  // Exponential, so skewed.
  double spikes;  // The chance that a run takes up to three times as long.
  double wander;  // A step of a random walk.
  double trend;   // A step that is always the same.
  double warming; // The first run's excess, which then decays.
  double rhythm;  // The excess of each `period`th run.
  unsigned period;
};

static const struct noise machines[] = {
    {.jitter = 0.004},
    {.jitter = 0.02}, // Where stopping early tempts most.
    {.jitter = 0.2},
    {.jitter = 0.03, .spikes = 0.15},
    {.jitter = 0.01, .wander = 0.08},
    {.jitter = 0.01, .trend = 0.03},
    {.jitter = 0.01, .warming = 2},
    {.jitter = 0.01, .rhythm = 0.2, .period = 2},
    {.jitter = 0.02, .rhythm = 0.2, .period = 4},
    {0.05, 0.05, 0.03, 0.002, 0.5, 0.1, 3},
};

struct machine {
  struct noise noise;
  double ratio; // The truth.
  uint64_t state;
  double level;
  unsigned runs;
};

static double uniform(uint64_t *state) {
  return ((double)(next_random(state) >> 11) + 0.5) * 0x1p-53;
}

// Each run costs one second of the budget.
static bool simulate_run(void *context, enum side side, struct lap *lap) {
  struct machine *machine = context;
  const struct noise *noise = &machine->noise;
  machine->level += noise->trend + noise->wander * (2 * uniform(&machine->state) - 1);
  double time = 1 - noise->jitter * log(uniform(&machine->state));
  time += uniform(&machine->state) < noise->spikes ? 2 * uniform(&machine->state) : 0;
  time += noise->warming * pow(0.7, machine->runs++);
  time += noise->period && machine->runs % noise->period == 0 ? noise->rhythm : 0;
  *lap = (struct lap){time * exp(machine->level) * (side == SIDE_AFTER ? machine->ratio : 1), 1};
  return true;
}

static struct race_result simulate(struct noise noise, double ratio, double budget,
                                   double suspected, uint64_t *state) {
  struct machine machine = {noise, ratio, .state = next_random(state)};
  struct race_result result;
  assert_true(contest_decide(
      &(struct contest){simulate_run, &machine, budget, next_random(state), suspected}, &result));
  assert_int_equal(machine.runs, 2 + 2 * result.rounds);
  return result;
}

static unsigned count_misses(struct noise noise, double ratio, double budget, uint64_t *state) {
  unsigned misses = 0;
  for (unsigned race = 0; race < RACES; race++) {
    struct race_result result = simulate(noise, ratio, budget, 0, state);
    misses += result.low > ratio || result.high < ratio;
  }
  return misses;
}

static void identical_files_differ_at_most_once_in_twenty(void **unused) {
  (void)unused;
  static const double budgets[] = {0, 20, 100};
  uint64_t state = 1;
  for (size_t machine = 0; machine < COUNT_OF(machines); machine++)
    for (size_t budget = 0; budget < COUNT_OF(budgets); budget++)
      assert_in_range(count_misses(machines[machine], 1, budgets[budget], &state), 0, RACES / 20);
}

static void intervals_hold_a_true_difference(void **unused) {
  (void)unused;
  uint64_t state = 2;
  for (size_t machine = 0; machine < COUNT_OF(machines); machine++) {
    assert_in_range(count_misses(machines[machine], 0.75, 60, &state), 0, RACES / 20);
    assert_in_range(count_misses(machines[machine], 1.1, 60, &state), 0, RACES / 20);
  }
}

static void a_small_loss_is_found(void **unused) {
  (void)unused;
  const struct noise busy = {.jitter = 0.04, .spikes = 0.05, .wander = 0.01};
  uint64_t state = 3;
  unsigned found = 0;
  for (unsigned race = 0; race < SEARCHES; race++) {
    struct race_result result = simulate(busy, 1.03, 200, 0, &state);
    found += pace_of(&result) == PACE_SLOWER;
  }
  assert_in_range(found, SEARCHES * 9 / 10, SEARCHES);
}

static void a_race_ends_when_narrow_or_out_of_time(void **unused) {
  (void)unused;
  const struct noise loud = {.jitter = 2};
  uint64_t state = 4;
  assert_int_equal(simulate((struct noise){0}, 1, 1e9, 0, &state).rounds, 6);
  assert_int_equal(simulate(loud, 1, 42, 0, &state).rounds, 20);
  assert_int_equal(simulate(loud, 1, 0, 0, &state).rounds, 4);
  assert_int_equal(simulate(loud, 1, 1e9, 0, &state).rounds, 1000);
}

// The outputs that are left, as bits, and what they do to a command.
struct batch {
  double (*ratio_with)(unsigned outputs);
  unsigned places[OUTPUTS];
  uint64_t state;
  unsigned races;
  unsigned misleading_race; // This one finds no difference, whatever the truth. Zero for none.
};

static unsigned first_outputs(const struct batch *batch, size_t count) {
  unsigned outputs = 0;
  while (count)
    outputs |= batch->places[--count];
  return outputs;
}

static bool race_stretch(void *context, struct stretch added, double suspected,
                         struct race_result *result) {
  struct batch *batch = context;
  double ratio = batch->ratio_with(first_outputs(batch, added.end)) /
                 batch->ratio_with(first_outputs(batch, added.start));
  if (++batch->races == batch->misleading_race)
    ratio = 1;
  *result = simulate((struct noise){.jitter = 0.03, .spikes = 0.03}, ratio, 100, suspected,
                     &batch->state);
  return true;
}

static unsigned publish(struct batch *batch) {
  for (unsigned left = (1 << OUTPUTS) - 1;;) {
    struct search search = {race_stretch, batch, 0};
    for (unsigned output = 1; output <= left; output *= 2)
      if (left & output)
        batch->places[search.count++] = output;
    struct race_result whole;
    struct stretch culprits = {0};
    race_stretch(batch, (struct stretch){0, search.count}, 0, &whole);
    if (left && pace_of(&whole) == PACE_SLOWER)
      assert_true(find_culprits(&search, &whole, &culprits));
    if (culprits.start == culprits.end)
      return left;
    left &= ~first_outputs(batch, culprits.end) | first_outputs(batch, culprits.start);
  }
}

static void expect_held_back(double (*ratio_with)(unsigned outputs), unsigned expected) {
  struct batch batch = {ratio_with, .state = expected};
  unsigned right = 0;
  for (unsigned search = 0; search < SEARCHES; search++)
    right += (publish(&batch) ^ expected) == (1 << OUTPUTS) - 1;
  assert_in_range(right, SEARCHES * 95 / 100, SEARCHES);
}

static double one_loses(unsigned outputs) {
  return outputs & 0x04 ? 1.08 : 1;
}

static double three_lose(unsigned outputs) {
  return pow(1.1, __builtin_popcount(outputs & 0x49));
}

static double two_clash(unsigned outputs) {
  return (outputs & 0x22) == 0x22 ? 1.2 : 1;
}

static double one_outweighs_gains(unsigned outputs) {
  return pow(0.95, __builtin_popcount(outputs)) * (outputs & 0x10 ? 1.6 : 1);
}

static double none_loses(unsigned outputs) {
  (void)outputs;
  return 1;
}

static double all_lose_a_little(unsigned outputs) {
  return pow(1.008, __builtin_popcount(outputs));
}

static void the_slow_outputs_are_blamed(void **unused) {
  (void)unused;
  expect_held_back(one_loses, 0x04);
  expect_held_back(three_lose, 0x49);
  expect_held_back(two_clash, 0x20);
  expect_held_back(one_outweighs_gains, 0x10);
}

static double the_first_loses(unsigned outputs) {
  return outputs & 1 ? 1.3 : 1;
}

static void one_misleading_race_blames_no_other(void **unused) {
  (void)unused;
  // The first race is the one that finds the loss.
  for (unsigned race = 2; race <= OUTPUTS; race++) {
    struct batch batch = {the_first_loses, .state = race, .misleading_race = race};
    assert_int_equal(publish(&batch), (1 << OUTPUTS) - 2);
  }
}

static void losses_too_small_to_place_are_not_published(void **unused) {
  (void)unused;
  struct batch batch = {all_lose_a_little, .state = 5};
  unsigned good = 0;
  for (unsigned search = 0; search < SEARCHES; search++)
    good += all_lose_a_little(publish(&batch)) < 1.035;
  assert_in_range(good, SEARCHES * 9 / 10, SEARCHES);
}

static void expect_fluke_cleared(size_t outputs) {
  struct batch batch = {none_loses, .state = 6};
  unsigned cleared = 0;
  for (unsigned search = 0; search < SEARCHES; search++) {
    struct race_result whole = {.ratio = 1.04, .low = 1.02, .high = 1.06};
    struct stretch culprits;
    assert_true(find_culprits(&(struct search){race_stretch, &batch, outputs}, &whole, &culprits));
    cleared += culprits.start == culprits.end && pace_of(&whole) != PACE_SLOWER;
  }
  assert_in_range(cleared, SEARCHES * 9 / 10, SEARCHES);
}

static void a_fluke_blames_nothing(void **unused) {
  (void)unused;
  expect_fluke_cleared(1);
  expect_fluke_cleared(OUTPUTS);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(identical_files_differ_at_most_once_in_twenty),
      cmocka_unit_test(intervals_hold_a_true_difference),
      cmocka_unit_test(a_small_loss_is_found),
      cmocka_unit_test(a_race_ends_when_narrow_or_out_of_time),
      cmocka_unit_test(the_slow_outputs_are_blamed),
      cmocka_unit_test(one_misleading_race_blames_no_other),
      cmocka_unit_test(losses_too_small_to_place_are_not_published),
      cmocka_unit_test(a_fluke_blames_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
