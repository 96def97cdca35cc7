// Files that show by their content that bfarm wrote them: reports, pages, profiles, metrics, cache
// entries. Such a file takes the place of another of its kind, or of an empty one, and of no other.
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"

struct mark {
  const char *kind;                      // For messages: "a report".
  const char *start;                     // What each such file starts with,
  const char *end;                       // and ends with. Either may be NULL.
  bool (*recognize)(struct bytes start); // For a format that has no fixed start, or NULL.
};

// Whether `path` is a regular file with this mark. Follows no link.
bool mark_is_on(const struct mark *mark, const char *path);

// Fails, and names the file, unless `path` is free or may be replaced.
bool mark_allows(const struct mark *mark, const char *path, struct error *error);

// file_replace(), if the mark allows it. A link is written through.
bool mark_replace(const struct mark *mark, const char *path, struct bytes content,
                  struct error *error);
