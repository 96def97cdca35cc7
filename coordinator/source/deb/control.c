#include "coordinator/source/deb/control.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/numbers.h"
#include "common/base/texts.h"
#include "coordinator/manifest/version_suffix.h"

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

static bool check_fields(const char *control, struct arena *arena, struct error *error) {
  text_vector names = {0};
  const char *line = control + strspn(control, "\n");
  for (; *line && *line != '\n'; line = field_end(line)) {
    size_t length = strcspn(line, ":" BLANKS);
    if (!length || *line == '-' || line[length + strspn(line + length, " \t")] != ':')
      return fail(error, "the line \"%.*s\" is no field", (int)strcspn(line, "\n"), line);
    char *name = arena_copy(arena, line, length + 1);
    name[length] = '\0';
    for (size_t i = 0; i < length; i++)
      name[i] = (char)tolower((unsigned char)name[i]);
    vector_push(arena, &names, name);
  }
  if (names.count && line[-1] != '\n')
    return fail(error, "its last line has no end");
  if (line[strspn(line, "\n")])
    return fail(error, "it has more than one paragraph");
  size_t count = names.count;
  texts_sort(&names);
  return names.count == count || fail(error, "it has a field twice");
}

static bool is_made_of(const char *start, const char *end, const char *punctuation) {
  for (const char *next = start; next < end; next++)
    if (!isalnum((unsigned char)*next) && !strchr(punctuation, *next))
      return false;
  return start < end;
}

// [EPOCH:]UPSTREAM[-REVISION]
static bool is_version(const char *version) {
  const char *colon = strchr(version, ':');
  if (colon && (colon == version || version + strspn(version, "0123456789") != colon))
    return false;
  const char *upstream = colon ? colon + 1 : version;
  const char *end = strchr(upstream, '\0');
  const char *hyphen = strrchr(upstream, '-');
  return isdigit((unsigned char)*upstream) && is_made_of(upstream, end, ".+~-:") &&
         (!hyphen || is_made_of(hyphen + 1, end, ".+~"));
}

bool control_check(const char *control, struct arena *arena, struct error *error) {
  if (!check_fields(control, arena, error))
    return false;
  const char *package = control_field(control, "Package", arena);
  const char *version = control_field(control, "Version", arena);
  if (!package || !version)
    return fail(error, "it lacks a name or a version");
  if (!isalnum((unsigned char)*package) || !is_made_of(package, strchr(package, '\0'), "+-._"))
    return fail(error, "\"%s\" is no valid name", package);
  return is_version(version) || fail(error, "\"%s\" is no valid version", version);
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
  return set_field(control, "Version", version_with_suffix(version, suffix, arena), arena);
}

// In Pre-Depends if that names the C library, since such a package's files must work as soon as
// they are unpacked.
const char *control_require_relr(const char *control, struct arena *arena) {
  const char *early = control_field(control, "Pre-Depends", arena);
  const char *field = early && strstr(early, "libc6") ? "Pre-Depends" : "Depends";
  const char *others = control_field(control, field, arena);
  bool has_others = others && *others;
  return set_field(
      control, field,
      arena_format(arena, "%s%slibc6 (>= 2.36)", has_others ? others : "", has_others ? ", " : ""),
      arena);
}

// "libfoo (= 1.0-1)" stays, as every release provides that. To ask for exactly the new one would
// keep later ones out, once the debug package has left the pool.
static const char *follow_relation(const char *relation, const tie_vector *ties,
                                   struct arena *arena) {
  const char *name = relation + strspn(relation, BLANKS);
  size_t length = strcspn(name, ":(" BLANKS);
  const char *sign = strstr(name, "(=");
  vector_each (tie, ties)
    if (sign && !strchr(name, '|') && strlen(tie->name) == length &&
        !strncmp(name, tie->name, length))
      return arena_format(arena, "%s, %s (>= %s)", relation, tie->name, tie->version);
  return relation;
}

const char *control_follow(const char *control, const struct rebuilding *rebuilding,
                           struct arena *arena) {
  const char *depends = control_field(control, "Depends", arena);
  const char *ids = control_field(control, "Build-Ids", arena);
  if (depends && rebuilding->ties.count) {
    text_vector relations = {0};
    char *rest = arena_text(arena, depends);
    for (const char *relation; (relation = strsep(&rest, ","));)
      vector_push(arena, &relations, follow_relation(relation, &rebuilding->ties, arena));
    control =
        set_field(control, "Depends", texts_join(arena, &relations, relations.count, ","), arena);
  }
  if (!ids)
    return control;
  char *new_ids = arena_text(arena, ids);
  vector_each (image, &rebuilding->contents->images) {
    char *id = image->new_build_id ? strstr(new_ids, image->build_id) : NULL;
    if (id && strlen(image->new_build_id) == strlen(image->build_id))
      memcpy(id, image->new_build_id, strlen(image->build_id));
  }
  return set_field(control, "Build-Ids", new_ids, arena);
}

// Cuts the line in two.
static struct checksum read_checksum(char *line) {
  char *gap = strchrnul(line, ' ');
  const char *path = gap + strspn(gap, " *");
  *gap = '\0';
  return (struct checksum){strncmp(path, "./", strlen("./")) ? path : path + strlen("./"),
                           .md5 = line};
}

checksum_vector md5sums_read(const char *md5sums, struct arena *arena) {
  checksum_vector checksums = {0};
  char *rest = arena_text(arena, md5sums);
  for (char *line; (line = strsep(&rest, "\n"));)
    vector_push(arena, &checksums, read_checksum(line));
  vector_sort_by_text(&checksums);
  return checksums;
}

const char *checksum_of(const checksum_vector *sorted, const char *path) {
  const struct checksum *found = vector_find_text(sorted, path);
  return found ? found->md5 : NULL;
}

const char *md5sums_rewrite(const char *md5sums, const checksum_vector *changed,
                            struct arena *arena) {
  checksum_vector sorted = {0};
  vector_append(arena, &sorted, changed->items, changed->count);
  vector_sort_by_text(&sorted);
  char *rewritten = arena_text(arena, md5sums);
  char *lines = arena_text(arena, md5sums);
  char *rest = lines;
  for (char *line; (line = strsep(&rest, "\n"));) {
    struct checksum old = read_checksum(line);
    const struct checksum *new = vector_find_text(&sorted, old.path);
    size_t length = strlen(old.md5);
    if (new &&strlen(new->md5) == length)
      memcpy(rewritten + (line - lines), new->md5, length);
    if (new &&new->new_path)
      memcpy(rewritten + (old.path - lines), new->new_path, strlen(old.path));
  }
  return rewritten;
}
