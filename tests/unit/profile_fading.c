// The arithmetic of fading, and which dates are taken for the present.
#include <math.h>

#include "coordinator/manifest/days.h"
#include "coordinator/profile/ages.h"
#include "coordinator/profile/recording/weights.h"

#undef fail
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define HOUR (SECONDS_PER_DAY / 24)
#define YEAR (365 * SECONDS_PER_DAY)

static void factors_are_powers_of_two(void **state) {
  (void)state;
  for (uint64_t age = 0; age < 50 * DEFAULT_HALF_LIFE; age += 1009) {
    double exact = exp2(FACTOR_BITS - (double)age / (double)DEFAULT_HALF_LIFE);
    assert_true(fabs((double)fading_factor(age, DEFAULT_HALF_LIFE) - exact) < 1.01);
  }
  assert_int_equal(fading_factor(3, 1), WHOLE_FACTOR / 8);
  assert_int_equal(fading_factor(1, 2), 777472127993);
  assert_int_equal(fading_factor(UINT64_MAX, 1), 0);
  assert_int_equal(fading_factor(UINT64_MAX, 0), WHOLE_FACTOR);
}

static struct recording *dated_recording(uint64_t address, uint64_t samples) {
  struct recording *recording = recording_new("/program", (struct bytes){0}, SPACE_ADDRESSES);
  vector_push(&recording->arena, &recording->counts.samples, {address, 0, samples});
  vector_push(&recording->arena, &recording->counts.entries, {address, 0, samples});
  recording->plain_samples = samples;
  recording->weighing.is_dated = true;
  return recording;
}

// As when a folder is folded each hour, and each upload has an address of its own.
static void endless_fading_reaches_a_steady_state(void **state) {
  (void)state;
  const double hours = 7 * 24;
  struct profile sum = {0};
  for (uint64_t hour = 1; hour < 24 * 7 * 20; hour++) {
    vector_each (recording, &sum.recordings)
      recording_fade(*recording, fading_factor(HOUR, DEFAULT_HALF_LIFE));
    profile_add(&sum, dated_recording(hour, 1));
    profile_settle(&sum);
    profile_drop_faded(&sum);
  }
  const struct recording *recording = sum.recordings.items[0];
  assert_in_range(recording->counts.samples.count, 11.9 * hours, 12.1 * hours);
  assert_in_range(recording->counts.entries.count, 1, 12.1 * hours);
  double effective = effective_samples(recording->plain_samples, &recording->weighing);
  assert_true(fabs(effective - 2 * hours / M_LN2) < 1);
  profile_free(&sum);
}

static void rounding_keeps_the_shape(void **state) {
  (void)state;
  struct recording *recording = dated_recording(1, 1);
  vector_push(&recording->arena, &recording->counts.samples, {2, 0, 30});
  recording_weigh(recording, 1.0 / 1024);
  counts_round(&recording->counts);
  const struct count *samples = recording->counts.samples.items;
  assert_int_equal(samples[0].count, 1);
  assert_int_equal(samples[1].count, 30);
  recording_free(recording);
}

// Some hosts upload each day for a month, and then others, a year later.
static bool is_later_the_present(unsigned hosts, unsigned later_hosts, unsigned later_days) {
  struct arena arena = {0};
  address_vector times = {0};
  for (uint64_t i = 0; i < 30 * hosts; i++)
    vector_push(&arena, &times, YEAR + i / hosts * SECONDS_PER_DAY);
  for (uint64_t i = 0; i < later_days * later_hosts; i++)
    vector_push(&arena, &times, 2 * YEAR + i / later_hosts * SECONDS_PER_DAY);
  struct calendar calendar = calendar_of(&times, DEFAULT_HALF_LIFE, &arena);
  assert_int_equal(calendar_age(&calendar, 2 * YEAR), (later_days - 1) * SECONDS_PER_DAY);
  bool is_later = calendar.present.first == 2 * YEAR;
  arena_release(&arena);
  return is_later;
}

static void the_present_needs_support(void **state) {
  (void)state;
  assert_false(is_later_the_present(2, 1, 300));
  assert_false(is_later_the_present(10, 10, 1));
  assert_true(is_later_the_present(10, 10, 14));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(factors_are_powers_of_two),
      cmocka_unit_test(endless_fading_reaches_a_steady_state),
      cmocka_unit_test(rounding_keeps_the_shape),
      cmocka_unit_test(the_present_needs_support),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
