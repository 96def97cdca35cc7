// What the user sees. On a terminal one line of progress is redrawn below the messages; elsewhere
// there are plain lines only. Names from files never reach either as control characters.
// Results go to standard output; warnings, errors and progress to standard error.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/vector.h"
#include "coordinator/report/observer.h"

struct terminal {
  bool quiet; // Show warnings and errors only.
  bool progress_shown;
  uint64_t drawn_at; // In nanoseconds.
};

// The observer borrows `terminal`.
struct observer terminal_observer(struct terminal *terminal);
void terminal_clear_progress(struct terminal *terminal);

// Whether escape codes for colour may go to the descriptor. Honours NO_COLOR and TERM=dumb.
bool terminal_has_color(int descriptor);

// "bfarm: error: MESSAGE" on standard error.
void terminal_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
// The message alone, on standard error.
void terminal_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void terminal_warnings(const text_vector *warnings);
