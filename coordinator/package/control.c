#include "coordinator/package/control.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/numbers.h"

#define BLANKS " \t\r\n"

// The line after the field that starts at `line`. Lines that start with a blank continue a field.
static const char *field_end(const char *line) {
  do {
    line = strchrnul(line, '\n');
    line += *line == '\n';
  } while (*line == ' ' || *line == '\t');
  return line;
}

static const char *find_field(const char *control, const char *name) {
  size_t length = strlen(name);
  for (const char *line = control; *line; line = field_end(line))
    if (!strncasecmp(line, name, length) && line[length] == ':')
      return line;
  return NULL;
}

const char *control_field(const char *control, const char *name, struct arena *arena) {
  const char *line = find_field(control, name);
  if (!line)
    return NULL;
  const char *start = line + strlen(name) + 1;
  const char *end = field_end(line);
  while (start < end && strchr(BLANKS, *start))
    start++;
  while (start < end && strchr(BLANKS, end[-1]))
    end--;
  return arena_format(arena, "%.*s", (int)(end - start), start);
}

// A new field goes before Version, which is known to be there.
static const char *set_field(const char *control, const char *name, const char *value,
                             struct arena *arena) {
  const char *start = find_field(control, name);
  const char *end = start ? field_end(start) : find_field(control, "Version");
  return arena_format(arena, "%.*s%s: %s\n%s", (int)((start ? start : end) - control), control,
                      name, value, end);
}

const char *control_rewrite(const char *control, const char *suffix, int64_t added_kilobytes,
                            struct arena *arena) {
  const char *package = control_field(control, "Package", arena);
  const char *version = control_field(control, "Version", arena);
  const char *source = control_field(control, "Source", arena);
  const char *provides = control_field(control, "Provides", arena);
  const char *size = control_field(control, "Installed-Size", arena);
  if (!package || !version || !*version)
    return NULL;
  // As for a binary-only upload, the source's version no longer equals the package's.
  if (!source || !strchr(source, '('))
    control = set_field(control, "Source",
                        arena_format(arena, "%s (%s)", source ? source : package, version), arena);
  bool provides_more = provides && *provides;
  control = set_field(control, "Provides",
                      arena_format(arena, "%s%s%s (= %s)", provides_more ? provides : "",
                                   provides_more ? ", " : "", package, version),
                      arena);
  if (size) {
    int64_t kilobytes = (int64_t)min_u64(strtoull(size, NULL, 10), UINT32_MAX) + added_kilobytes;
    control = set_field(control, "Installed-Size",
                        arena_format(arena, "%" PRId64, kilobytes > 0 ? kilobytes : 0), arena);
  }
  return set_field(control, "Version", arena_format(arena, "%s%s", version, suffix), arena);
}

static int compare_checksums(const void *a, const void *b) {
  return strcmp(((const struct checksum *)a)->path, ((const struct checksum *)b)->path);
}

const char *md5sums_rewrite(const char *md5sums, const checksum_vector *changed,
                            struct arena *arena) {
  struct checksum *sorted = arena_copy(arena, changed->items, changed->count * sizeof *sorted);
  qsort(sorted, changed->count, sizeof *sorted, compare_checksums);
  char *rewritten = arena_text(arena, md5sums);
  char *lines = arena_text(arena, md5sums);
  char *rest = lines;
  for (const char *line; (line = strsep(&rest, "\n"));) {
    size_t sum_length = strcspn(line, " ");
    struct checksum wanted = {.path = line + sum_length + strspn(line + sum_length, " *")};
    if (!strncmp(wanted.path, "./", strlen("./")))
      wanted.path += strlen("./");
    const struct checksum *found =
        bsearch(&wanted, sorted, changed->count, sizeof wanted, compare_checksums);
    if (found && strlen(found->md5) == sum_length)
      memcpy(rewritten + (line - lines), found->md5, sum_length);
  }
  return rewritten;
}
