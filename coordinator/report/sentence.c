// The first sentence: when the batch ran, what failed, what it optimized, and what that gained.
#include "coordinator/report/briefing.h"

#include <inttypes.h>
#include <time.h>

#include "coordinator/files/path.h"
#include "coordinator/report/report.h"
#include "coordinator/text/json.h"

enum {
  MOST_NAMED_FAILURES = 2,
};

static const char *counted(size_t count, const char *noun, struct arena *arena) {
  return arena_format(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static const char *describe_run(const json_t *head, struct arena *arena) {
  time_t started = (time_t)member_count(json_object_get(head, "timings"), STARTED_KEY);
  const json_t *part = json_object_get(head, "part");
  char date[sizeof "1970-01-01 00:00 and a zone's name"];
  struct tm parts;
  bool has_date =
      started && localtime_r(&started, &parts) && strftime(date, sizeof date, "%F %R %Z", &parts);
  if (is_of_one_part(head))
    return arena_format(arena, "Part %" PRIu64 " of %" PRIu64 "%s%s%s", member_count(part, "index"),
                        member_count(part, "count"), has_date ? ", run on " : "",
                        has_date ? date : "", has_date ? "," : "");
  return has_date ? arena_format(arena, "The run of %s", date) : "This undated run";
}

// The hottest are named. A stop of the whole run is no failure of the files that it hits.
static const char *describe_failures(const struct briefing *briefing, struct arena *arena) {
  bool has_stopped = member_text(briefing->head, "stopped");
  text_vector names = {0};
  vector_each (topic, &briefing->reasons)
    vector_each (mention, &topic->mentions)
      if (mention->entry->status == STATUS_FAILED &&
          !(has_stopped && topic->code == REASON_RUN_STOPPED))
        vector_push(arena, &names, path_name(mention->path));
  if (!names.count)
    return NULL;
  return arena_format(arena, "failed on %s (%s%s)", counted(names.count, "file", arena),
                      texts_join(arena, &names, MOST_NAMED_FAILURES, ", "),
                      names.count > MOST_NAMED_FAILURES
                          ? arena_format(arena, " and %zu more", names.count - MOST_NAMED_FAILURES)
                          : "");
}

static const char *describe_work(const struct briefing *briefing, struct arena *arena) {
  const char *mode = member_text(briefing->head, "mode");
  bool optimizes = mode && !strcmp(mode, mode_infos[MODE_OPTIMIZE].name);
  if (optimizes && briefing->time.whole)
    return arena_format(arena, "optimized %s of %s",
                        percent_text(briefing->time.of[TIME_OPTIMIZED], arena),
                        briefing->time.whole);
  size_t images = 0;
  size_t rewritten = 0;
  vector_each (entry, &briefing->entries) {
    images += !entry->is_package;
    rewritten += !entry->is_package && entry->status == STATUS_REWRITTEN;
  }
  return arena_format(arena, "rewrote %zu of %s %s", rewritten, counted(images, "file", arena),
                      optimizes || !mode ? "without a profile"
                                         : arena_format(arena, "in the mode \"%s\"", mode));
}

// The changes in CPU time of the commands with one verdict.
struct spread {
  size_t count;
  double least;
  double most;
};

static void widen(struct spread *spread, double change) {
  if (!spread->count || change < spread->least)
    spread->least = change;
  if (!spread->count || change > spread->most)
    spread->most = change;
  spread->count++;
}

static const char *describe_spread(const struct spread *spread, const char *direction, size_t races,
                                   const char *noun, struct arena *arena) {
  const char *least = percent_text(spread->least, arena);
  const char *most = percent_text(spread->most, arena);
  return arena_format(
      arena, "%s %s CPU time%s",
      strcmp(least, most) ? arena_format(arena, "%s to %s", least, most) : most, direction,
      races > 1 ? arena_format(arena, " in %zu of %zu %s", spread->count, races, noun) : "");
}

// NULL if nothing was raced.
static const char *describe_races(const json_t *head, bool *is_slower, struct arena *arena) {
  const json_t *measurements = json_object_get(head, "measurements");
  struct spread faster = {0};
  struct spread slower = {0};
  size_t races = 0;
  const char *noun = "commands";
  for (size_t i = 0; i < json_array_size(measurements); i++) {
    const json_t *measurement = json_array_get(measurements, i);
    struct race_result race = race_from_json(measurement);
    if (!race.rounds)
      continue;
    races++;
    // A command is timed in each of those.
    if (json_object_get(measurement, "part") || json_object_get(measurement, "container"))
      noun = "races";
    if (pace_of(&race) == PACE_FASTER)
      widen(&faster, 1 - race.ratio);
    else if (pace_of(&race) == PACE_SLOWER)
      widen(&slower, race.ratio - 1);
  }
  *is_slower = slower.count;
  if (!faster.count && !slower.count)
    return races ? "measured no clear difference" : NULL;
  return arena_format(arena, "measured %s%s%s",
                      faster.count ? describe_spread(&faster, "less", races, noun, arena) : "",
                      faster.count && slower.count ? " but " : "",
                      slower.count ? describe_spread(&slower, "more", races, noun, arena) : "");
}

static const char *describe_held_back(const struct briefing *briefing, struct arena *arena) {
  vector_each (topic, &briefing->reasons)
    if (topic->code == REASON_SLOWER)
      return arena_format(arena, "held back %s",
                          counted(topic->mentions.count, "slower output", arena));
  return NULL;
}

void write_sentence(struct briefing *briefing, struct arena *arena) {
  bool has_stopped = member_text(briefing->head, "stopped");
  bool is_slower = false;
  const char *failures = describe_failures(briefing, arena);
  const char *all[] = {
      failures || has_stopped ? failures : "had no failures",
      has_stopped ? "stopped before it had published its outputs" : describe_work(briefing, arena),
      describe_held_back(briefing, arena),
      describe_races(briefing->head, &is_slower, arena),
  };
  text_vector clauses = {0};
  for (size_t i = 0; i < COUNT_OF(all); i++)
    if (all[i])
      vector_push(arena, &clauses, all[i]);
  const char *last_joint = clauses.count > 2 ? ", and " : " and ";
  briefing->sentence = arena_format(arena, "%s %s%s%s.", describe_run(briefing->head, arena),
                                    texts_join(arena, &clauses, clauses.count - 1, ", "),
                                    clauses.count > 1 ? last_joint : "", *vector_last(&clauses));
  briefing->tone = failures || has_stopped || is_slower ? TONE_BAD : TONE_GOOD;
}
