// The system calls that take a path, and what each does with it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum use {
  USE_LOOK = 1, // Its status, or whether it exists.
  USE_READ = 2,
  USE_LIST = 4,
  USE_WRITE = 8,
};

enum {
  NO_ARGUMENT = -1,
  ARGUMENT_COUNT = 6,
};

enum call_role {
  ROLE_LOOK,
  ROLE_CHANGE, // Of the file, or of one of its names.
  ROLE_OPEN,   // Its flags say what for.
  ROLE_OPEN_RESTRICTED,
  ROLE_EXECUTE,
  ROLE_READ_LINK,
  ROLE_LIST,
  ROLE_TELL_FOLDER,
  ROLE_CHANGE_ROOT,
  ROLE_SOCKET,
  ROLE_UNSEEN, // It opens files by other means, or gives paths another meaning.
  ROLE_DEBUG,
};

// The numbers say which argument holds what. A call with two paths has two of these in a row.
struct call {
  unsigned number;
  enum call_role role;
  int folder; // A descriptor.
  int path;
  unsigned uses; // Zero where that has no bearing on what a command computes.
  bool follows;  // A link at the path's end, unless the flags say otherwise.
  int flags;
};

extern const struct call calls[];
extern const size_t call_count;

unsigned call_uses(const struct call *call, const uint64_t *arguments);
bool call_follows(const struct call *call, const uint64_t *arguments);
// Whether one who lists what commands read must see it.
bool call_is_notable(const struct call *call);
