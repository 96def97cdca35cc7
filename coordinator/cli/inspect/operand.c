#include "coordinator/cli/inspect/operand.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "coordinator/batch/systems.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/source/package/extract.h"
#include "coordinator/text/suggest.h"

static bool split(struct operand *operand, struct arena *arena, struct stat *status) {
  const char *start = operand->text;
  char resolved[PATH_MAX];
  while (stat(*start ? start : ".", status)) {
    if (!*start || (errno != ENOENT && errno != ENOTDIR))
      return false;
    start = path_folder(arena, start);
  }
  if (!realpath(*start ? start : ".", resolved))
    return false;
  operand->start = start;
  operand->absolute = arena_text(arena, resolved);
  operand->rest = path_tidy(arena, operand->text + strlen(start));
  errno = ENOENT;
  return *operand->text &&
         (!S_ISDIR(status->st_mode) || !*operand->rest || path_is_pattern(operand->rest));
}

static struct found_files search_for(const char *root, const char *pattern, struct arena *arena) {
  return search_files(&(struct input_search){root, .patterns = {&pattern, 1, 0}}, arena);
}

static bool read_file(struct operand *operand, struct arena *arena, struct error *error) {
  operand->found = search_for("/", operand->absolute, arena);
  const struct input_file *input = operand->found.inputs.items;
  if (!input)
    return fail(error, "%s is gone", operand->start);
  if (input->kind == INPUT_BAD)
    return fail(error, "%s: %s", operand->start, input->reason);
  if (input->format)
    operand->kind = *operand->rest ? OPERAND_MEMBER : OPERAND_PACKAGE;
  return input->format || !*operand->rest ||
         fail(error, "%s: %s is neither a folder nor a package", operand->text, operand->start);
}

bool operand_read(const char *text, struct arena *arena, struct operand *operand,
                  struct error *error) {
  *operand = (struct operand){OPERAND_IMAGE, .text = text};
  struct stat status;
  if (!split(operand, arena, &status))
    return fail_errno(error, "%s", text);
  if (!S_ISDIR(status.st_mode))
    return read_file(operand, arena, error);
  operand->kind = OPERAND_FOLDER;
  operand->found = search_for(operand->absolute, *operand->rest ? operand->rest : ".", arena);
  return true;
}

bool operand_has_packages(const struct operand *operand) {
  vector_each (input, &operand->found.inputs)
    if (input->format)
      return true;
  return false;
}

struct location operand_input(const struct operand *operand, const struct input_file *input,
                              struct arena *arena) {
  if (operand->kind != OPERAND_FOLDER)
    return plain_location(operand->start, operand->absolute);
  return plain_location(path_join(arena, operand->start, input->path),
                        path_join(arena, operand->absolute, input->path));
}

bool unpack_into(const char *scratch, const struct package_format *format, const char *package,
                 struct arena *arena, struct shelved_package *unpacked, struct error *error) {
  struct extraction extraction = {path_join(arena, scratch, unique_name(arena, "")),
                                  .arena = arena};
  bool done = folder_make(extraction.tree, error) && format->list(package, &extraction, error) &&
              extraction_finish(&extraction, error);
  *unpacked = (struct shelved_package){.tree = extraction.tree};
  if (done)
    unpacked->contents = extraction.contents;
  return done;
}

struct location member_location(const char *package, const struct shelved_package *unpacked,
                                const struct packed_image *image, struct arena *arena) {
  struct location location = {path_join(arena, package, image->path),
                              .absolute = path_join(arena, unpacked->tree, image->path)};
  location.inside = locate_member(unpacked, image, arena, &location.root).path;
  return location;
}

static bool has_name(const struct packed_image *image, const char *name) {
  vector_each (link, &image->hard_links)
    if (!strcmp(*link, name))
      return true;
  return !strcmp(image->path, name);
}

// Symbolic links are not unpacked, but a soname or a path through /bin is mostly near enough.
static bool explain_absence(const struct operand *operand, const struct package_contents *contents,
                            struct error *error) {
  if (contents->declined)
    return fail(error, "%s: %s", operand->start, contents->declined);
  struct suggestion suggestion = {.given = operand->rest};
  const char *namesake = NULL;
  vector_each (image, &contents->images) {
    suggestion_offer(&suggestion, image->path);
    if (!namesake && bytes_start_with(text_bytes(path_name(image->path)), path_name(operand->rest)))
      namesake = image->path;
  }
  const char *nearest = namesake ? namesake : suggestion.nearest;
  if (nearest)
    return fail(error, "%s has no program or library %s; did you mean %s?", operand->start,
                operand->rest, nearest);
  return fail(error, "%s has no program or library %s; inspect the package for a list",
              operand->start, operand->rest);
}

bool operand_locate(const struct operand *operand, const char *scratch, struct arena *arena,
                    struct location *location, struct error *error) {
  *location = plain_location(operand->text, operand->absolute);
  if (operand->kind == OPERAND_IMAGE)
    return true;
  struct shelved_package unpacked;
  if (!unpack_into(scratch, operand->found.inputs.items->format, operand->absolute, arena,
                   &unpacked, error))
    return fail_within(error, "%s", operand->start);
  vector_each (image, &unpacked.contents.images) {
    if (has_name(image, operand->rest)) {
      *location = member_location(operand->start, &unpacked, image, arena);
      location->path = operand->text;
      return true;
    }
  }
  return explain_absence(operand, &unpacked.contents, error);
}
