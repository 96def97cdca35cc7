// Bad input and failed I/O are reported as one message for the user, carried up by return value.
// bfarm's own bugs are assertions instead, and unprovable functions are skips.
#pragma once

#include <stdbool.h>

struct error {
  char text[1024];
  int cause; // The errno behind it, or zero.
};

// Whether an errno tells of the machine's trouble, such as a shortage, and nothing about the file.
bool is_mishap(int cause);

void error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Puts "CONTEXT: " before the message.
void error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// The message, followed by ": " and the text of errno.
void error_set_errno(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// For `return fail(error, ...)`. Macros, so that compilers and analyzers see the false.
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), false)
#define fail_within(...) (error_prefix(__VA_ARGS__), false)
