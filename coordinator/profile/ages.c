#include "coordinator/profile/ages.h"

#include <inttypes.h>
#include <time.h>

#include "coordinator/manifest/days.h"
#include "coordinator/profile/recording/weights.h"

#define SHORTEST_GAP (7 * SECONDS_PER_DAY)
#define LONGEST_GAP (90 * SECONDS_PER_DAY)
#define SUPPORT_SHIFT (FACTOR_BITS - 16)

// Across such a gap, the earlier profiles would fade away.
static uint64_t gap_between_eras(uint64_t half_life) {
  uint64_t gap = multiply_saturating(half_life, HALF_LIVES_TO_FADE_AWAY);
  return half_life ? min_u64(max_u64(gap, SHORTEST_GAP), LONGEST_GAP) : UINT64_MAX;
}

// A fleet that records again after a pause, as often as before, gets two thirds of its earlier
// support within two half-lives. One host of three never does.
static struct era find_present(const struct calendar *calendar) {
  struct era present = {0};
  uint64_t greatest = 0;
  vector_each (era, &calendar->eras) {
    greatest = max_u64(greatest, era->support);
    if (3 * era->support >= 2 * greatest)
      present = *era;
  }
  return present;
}

struct calendar calendar_of(address_vector *times, uint64_t half_life, struct arena *arena) {
  struct calendar calendar = {0};
  vector_sort(times);
  vector_each (time, times) {
    if (!calendar.eras.count || *time - time[-1] > gap_between_eras(half_life))
      vector_push(arena, &calendar.eras, {.first = *time});
    vector_last(&calendar.eras)->last = *time;
  }
  struct era *era = calendar.eras.items;
  for (size_t i = 0; era && i < times->count; i++) {
    era += times->items[i] > era->last;
    era->support += fading_factor(era->last - times->items[i], half_life) >> SUPPORT_SHIFT;
  }
  calendar.present = find_present(&calendar);
  return calendar;
}

uint64_t calendar_age(const struct calendar *calendar, uint64_t time) {
  if (time <= calendar->present.last)
    return calendar->present.last - time;
  const struct era *era = vector_floor(&calendar->eras, time);
  return era ? era->last - time : 0;
}

const char *date_of(uint64_t time, struct arena *arena) {
  time_t seconds = (time_t)min_u64(time, INT64_MAX);
  struct tm parts;
  char text[sizeof "-2147483648-12-31"];
  return gmtime_r(&seconds, &parts) && strftime(text, sizeof text, "%F", &parts)
             ? arena_text(arena, text)
             : arena_format(arena, "%" PRIu64 " seconds after 1970", time);
}
