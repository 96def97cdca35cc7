#include "coordinator/source/rpm/files.h"

#include <limits.h>
#include <stdlib.h>

#include "common/base/texts.h"
#include "coordinator/files/path.h"
#include "coordinator/source/package/extract.h"
#include "coordinator/source/rpm/reader.h"

static const struct column {
  rpmTagVal tag;
  rpmTagType type;
  bool is_needed;
} columns[] = {
    {RPMTAG_BASENAMES, RPM_STRING_ARRAY_TYPE, true},
    {RPMTAG_DIRINDEXES, RPM_INT32_TYPE, true},
    {RPMTAG_FILEMODES, RPM_INT16_TYPE, true},
    {RPMTAG_FILEDIGESTS, RPM_STRING_ARRAY_TYPE, true},
    {RPMTAG_FILELINKTOS, RPM_STRING_ARRAY_TYPE, true},
    {RPMTAG_FILEFLAGS, RPM_INT32_TYPE, true},
    {RPMTAG_FILESIZES, RPM_INT32_TYPE, false},
    {RPMTAG_LONGFILESIZES, RPM_INT64_TYPE, false},
    {RPMTAG_FILESTATES, RPM_CHAR_TYPE, false},
    {RPMTAG_FILEUIDS, RPM_INT32_TYPE, false},
    {RPMTAG_FILEGIDS, RPM_INT32_TYPE, false},
    {RPMTAG_FILERDEVS, RPM_INT16_TYPE, false},
    {RPMTAG_FILEMTIMES, RPM_INT32_TYPE, false},
    {RPMTAG_FILEUSERNAME, RPM_STRING_ARRAY_TYPE, false},
    {RPMTAG_FILEGROUPNAME, RPM_STRING_ARRAY_TYPE, false},
    {RPMTAG_FILEVERIFYFLAGS, RPM_INT32_TYPE, false},
    {RPMTAG_FILEDEVICES, RPM_INT32_TYPE, false},
    {RPMTAG_FILEINODES, RPM_INT32_TYPE, false},
    {RPMTAG_FILELANGS, RPM_STRING_ARRAY_TYPE, false},
    {RPMTAG_FILECOLORS, RPM_INT32_TYPE, false},
    {RPMTAG_FILECLASS, RPM_INT32_TYPE, false},
    {RPMTAG_FILEDEPENDSX, RPM_INT32_TYPE, false},
    {RPMTAG_FILEDEPENDSN, RPM_INT32_TYPE, false},
    {RPMTAG_FILECONTEXTS, RPM_STRING_ARRAY_TYPE, false},
    {RPMTAG_FILECAPS, RPM_STRING_ARRAY_TYPE, false},
    {TAG_IMA_SIGNATURES, RPM_STRING_ARRAY_TYPE, false},
};

static const struct column signature_columns[] = {
    {TAG_IMA_SIGNATURES_OUTSIDE, RPM_STRING_ARRAY_TYPE, false},
    {TAG_VERITY_SIGNATURES, RPM_STRING_ARRAY_TYPE, false},
};

static bool check_column(Header header, const struct column *column, size_t rows,
                         struct error *error) {
  size_t count = tag_count(header, column->tag);
  bool fits = count ? count == rows && tag_type(header, column->tag) == column->type
                    : !rows || !column->is_needed;
  return fits || fail(error, DAMAGED "tag %d does not have one value for each of its %zu files",
                      column->tag, rows);
}

bool files_check_columns(Header signature, Header header, struct error *error) {
  size_t rows = tag_count(header, RPMTAG_BASENAMES);
  for (size_t i = 0; i < COUNT_OF(columns); i++)
    if (!check_column(header, &columns[i], rows, error))
      return false;
  for (size_t i = 0; i < COUNT_OF(signature_columns); i++)
    if (!check_column(signature, &signature_columns[i], rows, error))
      return false;
  return true;
}

static const char *path_of(rpmfiles table, int row, struct arena *arena, struct error *error) {
  char *name = rpmfilesFN(table, row);
  const char *path = name ? packed_path(arena, name) : NULL;
  if (!path)
    error_set(error, "the package's file %s lies outside the root", name ? name : "without a name");
  free(name);
  return path;
}

bool files_read(Header header, rpmfiles table, struct arena *arena, rpm_file_vector *files,
                struct error *error) {
  text_vector digests = tag_texts(header, RPMTAG_FILEDIGESTS, arena);
  text_vector targets = tag_texts(header, RPMTAG_FILELINKTOS, arena);
  for (int row = 0; (size_t)row < digests.count; row++) {
    struct rpm_file file = {.path = path_of(table, row, arena, error),
                            .origin = (uint32_t)row,
                            .mode = rpmfilesFMode(table, row),
                            .size = rpmfilesFSize(table, row),
                            .digest = digests.items[row],
                            .target = targets.items[row],
                            .is_ghost = rpmfilesFFlags(table, row) & RPMFILE_GHOST};
    if (!file.path)
      return false;
    // librpm asks for that much memory, and ends the process if it is refused.
    if (S_ISLNK(file.mode) && file.size > PATH_MAX)
      return fail(error, DAMAGED "the target of the link %s is too long", file.path);
    if (S_ISLNK(file.mode))
      file.size = strlen(file.target); // Not every builder records that.
    vector_push(arena, files, file);
  }
  return true;
}

address_vector files_hard_links(rpmfiles table, uint32_t row, struct arena *arena) {
  const int *links = NULL;
  uint32_t count = rpmfilesFLinks(table, (int)row, &links);
  address_vector rows = {0};
  for (uint32_t i = 0; links && i < count; i++)
    vector_push(arena, &rows, (uint64_t)links[i]);
  if (!rows.count)
    vector_push(arena, &rows, row);
  return rows;
}

static bool holds_signatures(rpmTagVal tag) {
  return tag == TAG_IMA_SIGNATURES || tag == TAG_IMA_SIGNATURES_OUTSIDE ||
         tag == TAG_VERITY_SIGNATURES;
}

// To rpm, an empty signature is none. A wrong one would keep the file from being run.
static void carry_column(const rpm_file_vector *files, const struct column *column, Header original,
                         Header header, struct arena *arena) {
  text_vector old_texts = tag_texts(original, column->tag, arena);
  address_vector old_numbers = tag_numbers(original, column->tag, arena);
  text_vector texts = {0};
  address_vector numbers = {0};
  vector_each (file, files) {
    bool is_void = file->replacement && holds_signatures(column->tag);
    if (old_texts.count)
      vector_push(arena, &texts, is_void ? "" : old_texts.items[file->origin]);
    if (old_numbers.count)
      vector_push(arena, &numbers, old_numbers.items[file->origin]);
  }
  if (texts.count)
    tag_set_texts(header, column->tag, &texts);
  if (numbers.count)
    tag_set_numbers(header, column->tag, column->type, &numbers);
}

// With a slash at each end.
static const char *folder_of(const struct rpm_file *file, struct arena *arena) {
  return arena_format(arena, "/%.*s", (int)(path_name(file->path) - file->path), file->path);
}

static void write_paths(const rpm_file_vector *files, Header header, struct arena *arena) {
  text_vector folders = {0};
  vector_each (file, files)
    vector_push(arena, &folders, folder_of(file, arena));
  texts_sort(&folders);
  text_vector names = {0};
  address_vector indices = {0};
  vector_each (file, files) {
    const char **folder = vector_find_text(&folders, folder_of(file, arena));
    vector_push(arena, &indices, (uint64_t)(folder - folders.items));
    vector_push(arena, &names, path_name(file->path));
  }
  tag_set_texts(header, RPMTAG_DIRNAMES, &folders);
  tag_set_texts(header, RPMTAG_BASENAMES, &names);
  tag_set_numbers(header, RPMTAG_DIRINDEXES, RPM_INT32_TYPE, &indices);
}

static void write_contents(const rpm_file_vector *files, Header header, struct arena *arena) {
  address_vector sizes = {0};
  text_vector digests = {0};
  text_vector targets = {0};
  vector_each (file, files) {
    vector_push(arena, &sizes, file->size);
    vector_push(arena, &digests, file->digest);
    vector_push(arena, &targets, file->target);
  }
  if (headerIsEntry(header, RPMTAG_LONGFILESIZES))
    tag_set_numbers(header, RPMTAG_LONGFILESIZES, RPM_INT64_TYPE, &sizes);
  if (headerIsEntry(header, RPMTAG_FILESIZES))
    tag_set_numbers(header, RPMTAG_FILESIZES, RPM_INT32_TYPE, &sizes);
  tag_set_texts(header, RPMTAG_FILEDIGESTS, &digests);
  tag_set_texts(header, RPMTAG_FILELINKTOS, &targets);
}

void files_write(const rpm_file_vector *files, Header original, Header header,
                 struct arena *arena) {
  for (size_t i = 0; i < COUNT_OF(columns); i++)
    carry_column(files, &columns[i], original, header, arena);
  write_paths(files, header, arena);
  write_contents(files, header, arena);
}

void files_write_signatures(const rpm_file_vector *files, Header original, Header signature,
                            struct arena *arena) {
  static const rpmTagVal companions[] = {TAG_IMA_SIGNATURE_LENGTH_OUTSIDE, TAG_VERITY_ALGORITHM, 0};
  for (size_t i = 0; i < COUNT_OF(signature_columns); i++)
    carry_column(files, &signature_columns[i], original, signature, arena);
  headerCopyTags(original, signature, companions);
}
