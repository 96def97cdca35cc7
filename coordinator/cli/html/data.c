#include "coordinator/cli/html/data.h"

#include "common/model/switches.h"
#include "coordinator/text/json.h"

static const char *const tone_names[] = {
    [TONE_PLAIN] = "plain", [TONE_GOOD] = "good", [TONE_WARNING] = "warning", [TONE_BAD] = "bad"};

static json_t *explanations(void) {
  json_t *reasons = json_object();
  for (enum reason_code code = REASON_NONE + 1; code < REASON_COUNT; code++) {
    const struct reason_info *info = &reason_infos[code];
    json_object_set_new(reasons, info->name,
                        json_pack("{s:s, s:s, s:s}", "title", info->title, "explanation",
                                  info->explanation, "step", info->step));
  }
  json_t *skips = json_object();
  for (enum skip_reason reason = SKIP_NONE + 1; reason < SKIP_REASON_COUNT; reason++)
    json_object_set_new(skips, skip_infos[reason].name,
                        json_pack("{s:s, s:s}", "explanation", skip_infos[reason].explanation,
                                  "step", step_for_skip(reason)));
  json_t *options = json_object();
  for (enum option_switch which = 0; which < SWITCH_COUNT; which++)
    json_object_set_new(options, switch_infos[which].key,
                        json_string(switch_infos[which].description));
  json_t *changes = json_object();
  for (enum file_change_kind kind = 0; kind < FILE_CHANGE_KINDS; kind++) {
    const struct file_change_info *info = &file_change_infos[kind];
    json_object_set_new(
        changes, info->name,
        json_pack("{s:s, s:s}", "title", info->title, "tone", tone_names[info->tone]));
  }
  return json_pack("{s:o, s:o, s:o, s:o}", "reasons", reasons, "skips", skips, "options", options,
                   "changes", changes);
}

// Its place among the report's images, or NULL.
static json_t *row_of(const struct briefing *briefing, const struct report_entry *entry) {
  return entry ? json_integer(entry - briefing->entries.items) : NULL;
}

// The page has the path of a row already, and mostly its note.
static json_t *mention_to_json(const struct briefing *briefing, const struct mention *mention) {
  const struct report_entry *entry = mention->entry;
  return json_pack("{s:o*, s:o*, s:o*, s:f}", "row", row_of(briefing, entry), "path",
                   json_from_text(entry ? NULL : mention->path), "note",
                   json_from_text(entry && mention->note == entry->reason ? NULL : mention->note),
                   "share", mention->share);
}

static json_t *topics_to_json(const struct briefing *briefing, const topic_vector *topics) {
  json_t *list = json_array();
  vector_each (topic, topics) {
    json_t *mentions = json_array();
    vector_each (mention, &topic->mentions)
      json_array_append_new(mentions, mention_to_json(briefing, mention));
    json_array_append_new(list, json_pack("{s:s, s:f, s:o}", "code", reason_infos[topic->code].name,
                                          "share", topic->share, "mentions", mentions));
  }
  return list;
}

// Time that a misfit profile recorded in a file is in its heat, and none of it was moved.
static json_t *entry_to_json(const struct report_entry *entry) {
  double moved = entry->heat > 0 ? entry->optimized / entry->heat : entry->moved;
  return json_pack("{s:f, s:f, s:o, s:s*, s:o*}", "heat", entry->heat, "moved", moved, "weight",
                   json_count(entry->weight), "code", reason_infos[entry->code].name, "is_package",
                   entry->is_package ? json_true() : NULL);
}

static json_t *briefing_to_json(const struct briefing *briefing) {
  json_t *uses = json_array();
  for (enum time_use use = 0; use < TIME_USE_COUNT; use++)
    json_array_append_new(uses, json_pack("{s:s, s:f}", "name", time_use_name(briefing, use),
                                          "share", briefing->time.of[use]));
  json_t *rows = json_array();
  vector_each (entry, &briefing->entries)
    json_array_append_new(rows, entry_to_json(entry));
  return json_pack("{s:o, s:s, s:s*, s:o, s:o, s:o, s:o}", "sentence",
                   json_from_text(briefing->sentence), "tone", tone_names[briefing->tone], "whole",
                   briefing->time.whole, "uses", uses, "rows", rows, "actions",
                   topics_to_json(briefing, &briefing->actions), "reasons",
                   topics_to_json(briefing, &briefing->reasons));
}

static json_t *changes_to_json(const struct briefing *now, const struct briefing *then,
                               struct arena *arena) {
  file_change_vector changes = find_changes(now, then, arena);
  json_t *list = json_array();
  vector_each (change, &changes)
    json_array_append_new(
        list, json_pack("{s:s, s:o*, s:o*, s:f, s:o}", "kind", file_change_infos[change->kind].name,
                        "row", row_of(now, change->now), "earlier_row", row_of(then, change->then),
                        "heat", change->heat, "note", json_from_text(change->note)));
  return list;
}

static void drop_details(json_t *report) {
  json_t *images = json_object_get(report, "images");
  for (size_t i = 0; i < json_array_size(images); i++) {
    json_t *figures = json_object_get(json_array_get(images, i), "figures");
    json_object_del(figures, "heat_before");
    json_object_del(figures, "heat_after");
    json_object_del(figures, "heat_stayed");
  }
}

static json_t *named_to_json(const struct named_report *named) {
  if (!named->report)
    return json_null();
  return json_pack("{s:o, s:O, s:o}", "name", json_from_text(named->name), "report", named->report,
                   "briefing", briefing_to_json(&named->briefing));
}

json_t *page_data(const struct named_report *current, const struct named_report *earlier,
                  struct arena *arena) {
  drop_details(earlier->report);
  json_t *changes = earlier->report ? changes_to_json(&current->briefing, &earlier->briefing, arena)
                                    : json_array();
  return json_pack("{s:o, s:o, s:o, s:o}", "current", named_to_json(current), "earlier",
                   named_to_json(earlier), "changes", changes, "explanations", explanations());
}
