#include "coordinator/report/briefing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "coordinator/text/json.h"

// Many lukewarm files may add up to something to do, but colder ones than this are not named.
#define LEAST_NAMED_SHARE 0.001

struct topics {
  struct arena *arena;
  bool lists_all_refusals; // Since there is no telling which refused files are hot.
  struct topic of[REASON_COUNT];
};

static bool is_refusal(enum reason_code code) {
  return code >= REASON_REFUSED && code < REASON_FAILED;
}

static bool is_failure(enum reason_code code) {
  return code >= REASON_FAILED && code < REASON_NOT_IN_BATCH;
}

static enum urgency urgency_of(const struct topics *topics, enum reason_code code) {
  return topics->lists_all_refusals && is_refusal(code) && code != REASON_OTHER_KIND
             ? URGENCY_ALWAYS
             : reason_infos[code].urgency;
}

static void mention(struct topics *topics, enum reason_code code, struct mention mention) {
  topics->of[code].share += mention.share;
  vector_push(topics->arena, &topics->of[code].mentions, mention);
}

// A hot build does not turn cold by lying in many files.
static double share_of_build(const struct mention *mention) {
  const struct report_entry *entry = mention->entry;
  return entry && entry->heat > 0 ? mention->share * entry->build_heat / entry->heat
                                  : mention->share;
}

static void mention_if_due(struct topics *topics, enum reason_code code, struct mention due) {
  enum urgency urgency = urgency_of(topics, code);
  if (urgency == URGENCY_ALWAYS ||
      (urgency == URGENCY_IF_HOT && share_of_build(&due) >= LEAST_NAMED_SHARE))
    mention(topics, code, due);
}

static const char *warning_with(const struct report_entry *entry, enum reason_code code) {
  vector_each (warning, &entry->warnings)
    if (warning->code == code)
      return warning->text;
  return NULL;
}

// The warning about a profile that does not fit says more than the reason does.
static struct mention own_reason(const struct report_entry *entry) {
  const char *misfit =
      entry->code == REASON_UNFIT_PROFILE ? warning_with(entry, entry->code) : NULL;
  return (struct mention){entry->path, misfit ? misfit : entry->reason, entry->heat, entry};
}

static void find_actions_for(struct topics *actions, const struct report_entry *entry) {
  const char *thin = warning_with(entry, REASON_THIN_PROFILE);
  const char *misfit = warning_with(entry, REASON_UNFIT_PROFILE);
  const char *path = entry->path;
  if (entry->code)
    mention_if_due(actions, entry->code, own_reason(entry));
  if (entry->has_copies && thin)
    mention_if_due(actions, REASON_THIN_PROFILE, (struct mention){path, thin, entry->heat, entry});
  if (entry->has_copies && misfit)
    mention_if_due(actions, REASON_UNFIT_PROFILE,
                   (struct mention){path, misfit, entry->heat - entry->optimized, entry});
  if (entry->blame)
    mention(actions, REASON_BLAMED,
            (struct mention){path, entry->blame, entry->heat * entry->blamed, entry});
  if (entry->faults) {
    const char *note = arena_format(actions->arena, "%" PRIu64 " of its functions", entry->faults);
    mention(actions, REASON_FAULT,
            (struct mention){path, note, entry->heat * entry->faulty, entry});
  }
  vector_each (warning, &entry->warnings)
    if (warning->code == REASON_FILE_WARNING)
      mention(actions, warning->code, (struct mention){path, warning->text, 0, entry});
}

static const char *doubt_about_outsiders(const struct briefing *briefing) {
  vector_each (entry, &briefing->entries)
    if (is_unopened_package(entry))
      return "unless it is in a package that could not be opened";
  return NULL;
}

static void find_actions_for_run(struct topics *actions, const struct briefing *briefing) {
  // All the files that a stop has hit have the same reason, and none is to blame.
  const char *stopped = member_text(briefing->head, "stopped");
  if (stopped) {
    struct topic *stop = &actions->of[REASON_RUN_STOPPED];
    stop->mentions.count = 0;
    vector_push(actions->arena, &stop->mentions, {.note = stopped, .share = stop->share});
  }
  // What is outside one part may well be in another.
  const char *doubt = doubt_about_outsiders(briefing);
  if (!is_of_one_part(briefing->head))
    vector_each (outsider, &briefing->time.outsiders)
      mention_if_due(actions, REASON_NOT_IN_BATCH,
                     (struct mention){outsider->path, doubt, .share = outsider->heat});
  const json_t *warnings = json_object_get(briefing->head, "warnings");
  for (size_t i = 0; i < json_array_size(warnings); i++)
    if (json_is_string(json_array_get(warnings, i)))
      mention(actions, REASON_RUN_WARNING,
              (struct mention){.note = json_string_value(json_array_get(warnings, i))});
}

static double heat_of(const struct mention *mention) {
  return mention->share > 0 || !mention->entry ? mention->share : mention->entry->heat;
}

struct ranked {
  uint64_t key;
  size_t place;
};

// Among equals, the order stays that of the report.
static void sort_mentions(struct topic *topic, struct arena *arena) {
  VECTOR(struct ranked) ranks = {0};
  for (size_t i = 0; i < topic->mentions.count; i++)
    vector_push(arena, &ranks, {descending_key(heat_of(&topic->mentions.items[i])), i});
  vector_sort(&ranks);
  const struct mention *unsorted = topic->mentions.items;
  topic->mentions.items = arena_new_array(arena, struct mention, ranks.count);
  topic->mentions.capacity = ranks.count;
  for (size_t i = 0; i < ranks.count; i++)
    topic->mentions.items[i] = unsorted[ranks.items[i].place];
}

static int compare_topics(const void *left, const void *right) {
  const struct topic *a = left;
  const struct topic *b = right;
  int order = (a->share < b->share) - (a->share > b->share);
  if (!order)
    order = is_failure(b->code) - is_failure(a->code);
  return order ? order : (int)a->code - (int)b->code;
}

static topic_vector list_topics(struct topics *topics, double least_share) {
  topic_vector list = {0};
  for (enum reason_code code = REASON_NONE + 1; code < REASON_COUNT; code++) {
    struct topic topic = topics->of[code];
    topic.code = code;
    if (!topic.mentions.count ||
        (topic.share < least_share && urgency_of(topics, code) != URGENCY_ALWAYS))
      continue;
    sort_mentions(&topic, topics->arena);
    vector_push(topics->arena, &list, topic);
  }
  if (list.count)
    qsort(list.items, list.count, sizeof *list.items, compare_topics);
  return list;
}

struct briefing brief(const json_t *head, report_entry_vector entries, struct arena *arena) {
  struct briefing briefing = {head, entries, .time = divide_time(&entries, head, arena)};
  link_packages(&entries, arena);
  struct topics actions = {arena, .lists_all_refusals = !briefing.time.has_samples};
  struct topics reasons = {.arena = arena};
  vector_each (entry, &entries) {
    find_actions_for(&actions, entry);
    if (entry->code)
      mention(&reasons, entry->code, own_reason(entry));
  }
  find_actions_for_run(&actions, &briefing);
  briefing.actions = list_topics(&actions, NOTABLE_SHARE);
  briefing.reasons = list_topics(&reasons, 0);
  write_sentence(&briefing, arena);
  return briefing;
}

struct briefing brief_report(const json_t *report, struct arena *arena) {
  const json_t *images = json_object_get(report, "images");
  report_entry_vector entries = {0};
  vector_reserve(arena, &entries, json_array_size(images));
  for (size_t i = 0; i < json_array_size(images); i++)
    vector_push(arena, &entries, entry_from_json(json_array_get(images, i), arena));
  return brief(report, entries, arena);
}

bool is_of_one_part(const json_t *head) {
  return member_count(json_object_get(head, "part"), "count") > 1;
}

const char *time_use_name(const struct briefing *briefing, enum time_use use) {
  static const char *const names[TIME_USE_COUNT] = {
      [TIME_OPTIMIZED] = "optimized",
      [TIME_IN_OLD_CODE] = "still in the old code of optimized files",
      [TIME_WITHOUT_COPIES] = "in files whose code was left alone",
      [TIME_OUTSIDE] = "in files outside the batch",
      [TIME_IN_NO_FILE] = "in the kernel or in code made at run time",
  };
  return use == TIME_OUTSIDE && is_of_one_part(briefing->head) ? "in files outside this part"
                                                               : names[use];
}
