// What the functions of the C library, and of a few others, do with pointers.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_ARGUMENT UINT8_MAX

// What a function does beyond using the memory that its arguments point to.
enum role {
  ROLE_NONE,
  ROLE_NEVER_RETURNS,
  ROLE_RETURNS_FIRST, // Its result is its first argument.
  ROLE_TAKES_END,     // Its "length" is the address where the range ends.
  ROLE_UNNAMED,       // It is only guessed to be a string function.
  ROLE_SETS_ACCESS,   // Its third argument gives the PROT_ bits of the pages.
  ROLE_CALLS_SYSTEM,  // Its first argument says which call.
  ROLE_STARTS_THREAD,
  ROLE_SETS_HANDLER,
  ROLE_LOOKS_UP,
  ROLE_DESCRIBES, // It fills a Dl_info for its first argument.
  ROLE_FINDS_THREAD_VARIABLE,
  ROLE_GATHERS,       // It reads what the iovecs of its second argument point to.
  ROLE_READS_PROCESS, // The iovecs of its fourth argument point into a process.
  ROLE_WRITES_PROCESS,
};

// Arguments are given by number, and sets of them by bit.
struct library_function {
  const char *name;
  uint8_t reads;
  uint8_t writes;
  uint8_t protects;
  uint8_t length;
  uint8_t multiplier; // Of the length.
  uint8_t role;
};

// NULL for a function that is not known to matter.
const struct library_function *library_function_named(const char *name);

// In a static program, string functions have no names, but are nearly all that has a resolver.
extern const struct library_function unnamed_function;

static inline bool may_change_access(const struct library_function *function) {
  return function && (function->role == ROLE_SETS_ACCESS || function->role == ROLE_CALLS_SYSTEM);
}
