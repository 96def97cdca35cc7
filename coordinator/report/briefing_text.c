#include "coordinator/report/briefing_text.h"

#include "coordinator/text/json.h"

// Under the title of a topic, after its share.
#define INDENT "          "

enum {
  MOST_FILES = 3,
  MOST_RUN_WARNINGS = 10,
  MOST_CHANGES = 10,
};

#define tell(lines, arena, ...) vector_push(arena, lines, arena_format(arena, __VA_ARGS__))

static const char *share_column(double share, struct arena *arena) {
  return arena_format(arena, "  %6s  ", share > 0 ? percent_text(share, arena) : "-");
}

static const char *describe_mention(const struct mention *mention, bool with_share,
                                    struct arena *arena) {
  if (!mention->path)
    return mention->note;
  return arena_format(arena, "%s%s%s%s", mention->path,
                      with_share && mention->share > 0
                          ? arena_format(arena, " (%s)", percent_text(mention->share, arena))
                          : "",
                      mention->note ? ": " : "", mention->note ? mention->note : "");
}

static void tell_mentions(const struct topic *topic, text_vector *lines, struct arena *arena) {
  size_t count = topic->mentions.count;
  size_t shown = min_u64(count, topic->code == REASON_RUN_WARNING ? MOST_RUN_WARNINGS : MOST_FILES);
  for (size_t i = 0; i < shown; i++)
    tell(lines, arena, INDENT "  %s",
         describe_mention(&topic->mentions.items[i], count > 1, arena));
  if (shown < count)
    tell(lines, arena, INDENT "  and %zu more", count - shown);
}

void tell_actions(const struct briefing *briefing, text_vector *lines, struct arena *arena) {
  vector_push(arena, lines, briefing->sentence);
  if (!briefing->actions.count)
    return;
  vector_push(arena, lines,
              briefing->time.whole ? "What to do, by the share of time at stake:" : "What to do:");
  vector_each (topic, &briefing->actions) {
    const struct reason_info *info = &reason_infos[topic->code];
    tell(lines, arena, "%s%s", share_column(topic->share, arena), info->title);
    tell_mentions(topic, lines, arena);
    tell(lines, arena, INDENT "Next: %s", info->step);
  }
}

void tell_time(const struct briefing *briefing, text_vector *lines, struct arena *arena) {
  if (!briefing->time.whole)
    return;
  tell(lines, arena, "Of %s:", briefing->time.whole);
  for (enum time_use use = 0; use < TIME_USE_COUNT; use++)
    if (briefing->time.of[use] > 0)
      tell(lines, arena, "%s%s", share_column(briefing->time.of[use], arena),
           time_use_name(briefing, use));
}

void tell_reasons(const struct briefing *briefing, text_vector *lines, struct arena *arena) {
  if (briefing->reasons.count)
    vector_push(arena, lines, "Files whose code was left alone:");
  vector_each (topic, &briefing->reasons) {
    const struct reason_info *info = &reason_infos[topic->code];
    size_t others = topic->mentions.count - 1;
    tell(lines, arena, "%s%s: %s%s", share_column(topic->share, arena), info->title,
         topic->mentions.items[0].path, others ? arena_format(arena, " and %zu more", others) : "");
    tell(lines, arena, INDENT "  %s", info->explanation);
    tell(lines, arena, INDENT "Next: %s", info->step);
  }
}

static const char *count_kinds(const file_change_vector *changes, struct arena *arena) {
  size_t counts[FILE_CHANGE_KINDS] = {0};
  vector_each (change, changes)
    counts[change->kind]++;
  text_vector parts = {0};
  for (enum file_change_kind kind = 0; kind < FILE_CHANGE_KINDS; kind++)
    if (counts[kind])
      tell(&parts, arena, "%s: %zu", file_change_infos[kind].title, counts[kind]);
  return texts_join(arena, &parts, parts.count, ". ");
}

// Failures have a limit of their own, so that hotter files do not crowd them out. Other
// outputs are only counted, since every new profile brings some.
void tell_changes(const file_change_vector *changes, const char *earlier_name, text_vector *lines,
                  struct arena *arena) {
  if (!changes->count) {
    tell(lines, arena, "No file has changed since %s.", earlier_name);
    return;
  }
  tell(lines, arena, "Since %s, by the greater share of time in either run:", earlier_name);
  size_t seen[2] = {0};
  size_t shown = 0;
  vector_each (change, changes) {
    const struct file_change_info *info = &file_change_infos[change->kind];
    if (change->kind == SINCE_OUTPUT || seen[info->tone == TONE_BAD]++ >= MOST_CHANGES)
      continue;
    shown++;
    tell(lines, arena, "%s%s: %s%s%s", share_column(change->heat, arena), info->title, change->path,
         *change->note ? ": " : "", change->note);
  }
  if (shown < changes->count)
    tell(lines, arena, INDENT "In all, %zu files. %s.", changes->count,
         count_kinds(changes, arena));
}
