#include "coordinator/cli/terminal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "coordinator/text/json.h"

#define ERASE_LINE "\r\033[K"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"
#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define PLAIN "\033[0m"

enum {
  MESSAGE_SIZE = 2 * sizeof(struct error),
  BAR_WIDTH = 20,
  REDRAW_NANOSECONDS = 50 * 1000 * 1000,
};

static bool is_interactive(int descriptor) {
  const char *type = getenv("TERM");
  return isatty(descriptor) && !(type && !strcmp(type, "dumb"));
}

bool terminal_has_color(int descriptor) {
  const char *no_color = getenv("NO_COLOR");
  return is_interactive(descriptor) && !(no_color && *no_color);
}

static void print_line(enum severity severity, const char *text) {
  struct arena arena = {0};
  text = printable_text(&arena, text);
  if (severity < SEVERITY_WARNING) {
    puts(text);
    fflush(stdout);
  } else {
    bool color = terminal_has_color(STDERR_FILENO);
    bool is_error = severity == SEVERITY_ERROR;
    const char *tint = is_error ? RED : YELLOW;
    fprintf(stderr, "bfarm: %s%s:%s %s\n", color ? tint : "", is_error ? "error" : "warning",
            color ? PLAIN : "", text);
  }
  arena_release(&arena);
}

void terminal_error(const char *format, ...) {
  char message[MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  print_line(SEVERITY_ERROR, message);
}

void terminal_note(const char *format, ...) {
  char message[MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  struct arena arena = {0};
  fprintf(stderr, "%s\n", printable_text(&arena, message));
  arena_release(&arena);
}

void terminal_warnings(const text_vector *warnings) {
  vector_each (warning, warnings)
    print_line(SEVERITY_WARNING, *warning);
}

void terminal_clear_progress(struct terminal *terminal) {
  if (terminal->progress_shown)
    fputs(ERASE_LINE, stderr);
  terminal->progress_shown = false;
}

static void show_line(void *context, enum severity severity, const char *text) {
  struct terminal *terminal = context;
  if (terminal->quiet && severity < SEVERITY_WARNING)
    return;
  terminal_clear_progress(terminal);
  print_line(severity, text);
}

static void show_progress(void *context, const struct progress *progress) {
  struct terminal *terminal = context;
  uint64_t now = clock_now();
  if (terminal->progress_shown && now - terminal->drawn_at < REDRAW_NANOSECONDS)
    return;
  char bar[BAR_WIDTH + 1] = "";
  memset(bar, '-', BAR_WIDTH);
  memset(bar, '#', progress->total ? BAR_WIDTH * progress->done / progress->total : 0);
  struct arena arena = {0};
  fprintf(stderr, ERASE_LINE WRAP_OFF "%s [%s] %zu/%zu %s" WRAP_ON, progress->step, bar,
          progress->done, progress->total, printable_text(&arena, progress->item));
  arena_release(&arena);
  terminal->progress_shown = true;
  terminal->drawn_at = now;
}

struct observer terminal_observer(struct terminal *terminal) {
  bool live = !terminal->quiet && is_interactive(STDERR_FILENO);
  return (struct observer){terminal, show_line, live ? show_progress : NULL};
}
