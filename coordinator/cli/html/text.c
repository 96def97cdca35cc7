#include "coordinator/cli/html/text.h"

#include "coordinator/report/briefing_text.h"
#include "coordinator/report/summary.h"
#include "coordinator/text/json.h"

static void tell_totals(const json_t *whole, text_vector *lines, struct arena *arena) {
  struct report report = {.images.arena = arena};
  const json_t *images = json_object_get(whole, "images");
  for (size_t i = 0; i < json_array_size(images); i++)
    report_count(&report, json_array_get(images, i));
  *lines = describe_measurements(whole, &report, arena);
  vector_push(arena, lines, describe_totals(&report, arena));
}

struct bytes text_for(const struct named_report *current, const struct named_report *earlier,
                      struct arena *arena) {
  enum {
    ACTIONS,
    CHANGES,
    TIME,
    REASONS,
    TOTALS,
    PARAGRAPHS
  };
  text_vector paragraphs[PARAGRAPHS] = {0};
  tell_actions(&current->briefing, &paragraphs[ACTIONS], arena);
  if (earlier->report) {
    file_change_vector changes = find_changes(&current->briefing, &earlier->briefing, arena);
    tell_changes(&changes, earlier->name, &paragraphs[CHANGES], arena);
  }
  tell_time(&current->briefing, &paragraphs[TIME], arena);
  tell_reasons(&current->briefing, &paragraphs[REASONS], arena);
  tell_totals(current->report, &paragraphs[TOTALS], arena);
  struct buffer text = {.arena = arena};
  for (size_t i = 0; i < PARAGRAPHS; i++) {
    if (text.size && paragraphs[i].count)
      buffer_print(&text, "\n");
    vector_each (line, &paragraphs[i]) {
      buffer_print(&text, printable_text(arena, *line));
      buffer_print(&text, "\n");
    }
  }
  return buffer_bytes(&text);
}
