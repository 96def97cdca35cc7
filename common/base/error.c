#include "common/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Formats into a copy, since the arguments may point into the message being replaced.
__attribute__((format(printf, 2, 0))) static void
compose(struct error *error, const char *format, va_list arguments, const char *cause, int number) {
  struct error composed;
  composed.cause = number;
  vsnprintf(composed.text, sizeof composed.text, format, arguments);
  size_t length = strlen(composed.text);
  if (cause && snprintf(composed.text + length, sizeof composed.text - length, ": %s", cause) < 0)
    composed.text[length] = '\0';
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the analyzer takes an array for NULL.
  *error = composed;
}

void error_set(struct error *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  compose(error, format, arguments, NULL, 0);
  va_end(arguments);
}

void error_prefix(struct error *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  compose(error, format, arguments, error->text, error->cause);
  va_end(arguments);
}

void error_set_errno(struct error *error, const char *format, ...) {
  char room[128];
  int number = errno;
  const char *cause = strerror_r(number, room, sizeof room);
  va_list arguments;
  va_start(arguments, format);
  compose(error, format, arguments, cause, number);
  va_end(arguments);
}

bool is_mishap(int cause) {
  return cause && cause != ENOENT && cause != ENOTDIR && cause != ELOOP && cause != ENAMETOOLONG &&
         cause != EACCES && cause != EPERM;
}
