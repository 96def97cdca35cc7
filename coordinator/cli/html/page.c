#include "coordinator/cli/html/page.h"

#include <assert.h>
#include <string.h>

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

struct bytes page_for(const struct named_report *current, const struct named_report *earlier,
                      struct arena *arena) {
  json_t *data = page_data(current, earlier, arena);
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
