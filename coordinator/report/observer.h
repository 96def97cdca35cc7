// Where a batch sends its messages and its progress: a terminal, or a job's log.
#pragma once

#include <stddef.h>

enum severity {
  SEVERITY_DETAIL,  // One image's result, or the start of a step.
  SEVERITY_SUMMARY, // The closing lines.
  SEVERITY_WARNING,
  SEVERITY_ERROR,
};

struct progress {
  const char *step; // "optimizing"
  size_t done;
  size_t total;
  const char *item; // The image or command last started.
};

// A batch makes one call at a time, from any of its threads. A line has no newline of its own, and
// holds names as the file system gives them: pass it through printable_text() before showing it.
struct observer {
  void *context;
  void (*line)(void *context, enum severity severity, const char *text);
  void (*progress)(void *context, const struct progress *progress); // May be NULL.
};
