#include "coordinator/cli/html/page.h"

#include <assert.h>
#include <string.h>

#include "common/model/skip.h"
#include "common/model/switches.h"
#include "coordinator/text/json.h"

static const unsigned char markup[] = {
#include "coordinator/cli/html/page/markup.inc"
    0};
static const unsigned char style[] = {
#include "coordinator/cli/html/page/style.inc"
    0};
static const unsigned char script[] = {
#include "coordinator/cli/html/page/script.inc"
    0};

// Appends the markup before `mark`, and returns what follows the mark.
static const char *copy_until(struct buffer *page, const char *rest, const char *mark) {
  const char *found = strstr(rest, mark);
  assert(found);
  buffer_append(page, rest, (size_t)(found - rest));
  return found + strlen(mark);
}

// Only "<" can end a script element early, and in JSON it occurs only inside strings.
static void append_json(struct buffer *page, const char *text) {
  for (const char *bracket; (bracket = strchr(text, '<')); text = bracket + 1) {
    buffer_append(page, text, (size_t)(bracket - text));
    buffer_print(page, "\\u003c");
  }
  buffer_print(page, text);
}

static json_t *explanations(void) {
  json_t *skips = json_object();
  for (enum skip_reason reason = SKIP_NONE + 1; reason < SKIP_REASON_COUNT; reason++)
    json_object_set_new(skips, skip_infos[reason].name,
                        json_string(skip_infos[reason].explanation));
  json_t *options = json_object();
  for (enum option_switch which = 0; which < SWITCH_COUNT; which++)
    json_object_set_new(options, switch_infos[which].key,
                        json_string(switch_infos[which].description));
  return json_pack("{s:o, s:o}", "skips", skips, "options", options);
}

static void drop_details(json_t *report) {
  json_t *images = json_object_get(report, "images");
  for (size_t i = 0; i < json_array_size(images); i++) {
    json_t *image = json_array_get(images, i);
    json_object_del(json_object_get(image, "figures"), "heat_before");
    json_object_del(json_object_get(image, "figures"), "heat_after");
  }
}

static json_t *named_to_json(const struct named_report *named) {
  if (!named->report)
    return json_null();
  return json_pack("{s:o, s:O}", "name", json_from_text(named->name), "report", named->report);
}

struct bytes page_for(const struct named_report *current, const struct named_report *earlier,
                      struct arena *arena) {
  drop_details(earlier->report);
  json_t *data = json_pack("{s:o, s:o, s:o}", "current", named_to_json(current), "earlier",
                           named_to_json(earlier), "explanations", explanations());
  struct buffer page = {.arena = arena};
  const char *rest = copy_until(&page, (const char *)markup, "/* page.css */");
  buffer_print(&page, (const char *)style);
  rest = copy_until(&page, rest, "/* data */");
  append_json(&page, printable_json(arena, data, JSON_COMPACT | JSON_REAL_PRECISION(6)));
  rest = copy_until(&page, rest, "/* scripts */");
  buffer_print(&page, (const char *)script);
  buffer_print(&page, rest);
  json_decref(data);
  return buffer_bytes(&page);
}
