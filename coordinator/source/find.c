#include "coordinator/source/find.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/elf/image.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/walk.h"
#include "coordinator/report/archives.h"
#include "coordinator/source/formats.h"
#include "coordinator/source/passed_over.h"

struct finder {
  const char *root;
  struct arena *arena;
  struct passed_over passed_over;
  input_file_vector inputs; // One for each time that a name was found, until they are merged.
  const char *overlap;      // A named file that lies where the batch writes.
  text_vector archives;
};

static void add_problem(void *context, const char *path, const struct error *reason) {
  struct finder *finder = context;
  if (!strcmp(reason->text, AVOIDED_REASON))
    finder->overlap = arena_text(finder->arena, path);
  vector_push(finder->arena, &finder->inputs,
              (struct input_file){.path = arena_text(finder->arena, path),
                                  .kind = INPUT_BAD,
                                  .reason = arena_text(finder->arena, reason->text),
                                  .is_unreadable = true,
                                  .is_mishap = is_mishap(reason->cause)});
}

// An output that lacks one of its names would pass for whole.
static void note_mishap(struct finder *finder, const char *path) {
  struct error error;
  error_set_errno(&error, "cannot read");
  if (is_mishap(error.cause))
    add_problem(finder, *path ? path : ".", &error);
}

static const char *describe_stranger(struct arena *arena) {
  const char *reason = "it is not an ELF program or library";
  for (size_t i = 0; i < package_format_count; i++)
    reason = arena_format(arena, "%s, nor %s", reason, package_formats[i]->name);
  return reason;
}

static bool classify_package(const char *path, struct bytes start, bool named, struct arena *arena,
                             struct input_file *input) {
  input->format = package_format_of(path, start);
  input->kind = input->format ? INPUT_PACKAGE : named ? INPUT_BAD : INPUT_DECLINED;
  for (size_t i = 0; !input->format && !input->reason && i < package_format_count; i++)
    if (package_formats[i]->explain)
      input->reason = package_formats[i]->explain(path, named);
  if (named && !input->format && !input->reason)
    input->reason = describe_stranger(arena);
  return input->format || input->reason;
}

// False if the file is to be passed over.
static bool classify(const char *path, struct bytes start, bool named, struct arena *arena,
                     struct input_file *input) {
  switch (image_kind_of(start)) {
  case IMAGE_LOADABLE:
    return true;
  case IMAGE_FOREIGN:
    input->kind = INPUT_DECLINED;
    input->reason = "it is a 32-bit or big-endian ELF file";
    return true;
  case IMAGE_KERNEL:
    input->kind = INPUT_DECLINED;
    input->reason = "it is a kernel or firmware, which starts outside a process's address space";
    return true;
  case IMAGE_NOT_LOADABLE:
    input->kind = INPUT_DECLINED;
    input->reason = "it is an object file, kernel module or core dump, not a program or library";
    return named;
  case IMAGE_NOT_ELF:
    break;
  }
  return classify_package(path, start, named, arena, input);
}

static void keep_input(struct finder *finder, struct input_file input, const text_vector *links) {
  input.path = arena_text(finder->arena, input.path);
  vector_each (link, links)
    vector_push(finder->arena, &input.links, arena_text(finder->arena, *link));
  vector_push(finder->arena, &finder->inputs, input);
}

static ssize_t read_start(const char *absolute, Elf64_Ehdr *start, struct error *error) {
  int descriptor = open(absolute, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
  if (descriptor >= 0)
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_RANDOM); // Reading ahead would be wasted.
  ssize_t size = descriptor < 0 ? -1 : read(descriptor, start, sizeof *start);
  if (size < 0)
    error_set_errno(error, "cannot read");
  if (descriptor >= 0)
    close(descriptor);
  return size;
}

static void pass_over(struct finder *finder, const struct resolution *file) {
  passed_over_add(&finder->passed_over, &file->status);
  if (archive_ending(file->path))
    vector_push(finder->arena, &finder->archives, arena_text(finder->arena, file->path));
}

static void add_file(void *context, const struct resolution *file, bool named) {
  struct finder *finder = context;
  if (!named && passed_over_has(&finder->passed_over, &file->status)) {
    pass_over(finder, file);
    return;
  }
  Elf64_Ehdr start;
  struct error error;
  char absolute[2 * PATH_MAX];
  snprintf(absolute, sizeof absolute, "%s/%s", finder->root, file->path);
  ssize_t size = read_start(absolute, &start, &error);
  struct input_file input = {.path = file->path, .status = file->status};
  if (size < 0)
    add_problem(finder, file->path, &error);
  else if (classify(absolute, (struct bytes){(const uint8_t *)&start, (size_t)size}, named,
                    finder->arena, &input))
    keep_input(finder, input, &file->links);
  else
    pass_over(finder, file);
}

static int compare_files(const void *left, const void *right) {
  const struct stat *a = &((const struct input_file *)left)->status;
  const struct stat *b = &((const struct input_file *)right)->status;
  if (a->st_dev != b->st_dev)
    return a->st_dev < b->st_dev ? -1 : 1;
  return (a->st_ino > b->st_ino) - (a->st_ino < b->st_ino);
}

static int compare_paths(const void *left, const void *right) {
  return strcmp(((const struct input_file *)left)->path, ((const struct input_file *)right)->path);
}

static int compare_files_then_paths(const void *left, const void *right) {
  int order = compare_files(left, right);
  return order ? order : compare_paths(left, right);
}

// Leaves one input for each file, sorted by inode. Problems have no inode, and go by path.
static void merge_names(struct finder *finder) {
  input_file_vector *inputs = &finder->inputs;
  qsort(inputs->items, inputs->count, sizeof *inputs->items, compare_files_then_paths);
  size_t kept = 1;
  for (size_t i = 1; i < inputs->count; i++) {
    struct input_file *last = &inputs->items[kept - 1];
    const struct input_file *input = &inputs->items[i];
    bool same_path = !compare_paths(last, input);
    if (compare_files(last, input) || (input->status.st_nlink <= 1 && !same_path)) {
      inputs->items[kept++] = *input;
      continue;
    }
    if (!same_path)
      vector_push(finder->arena, &last->hard_links, input->path);
    vector_append(finder->arena, &last->hard_links, input->hard_links.items,
                  input->hard_links.count);
    vector_append(finder->arena, &last->links, input->links.items, input->links.count);
  }
  inputs->count = kept;
}

// Adds the names in `folder` that lead to one of the first `known` inputs.
static void add_neighbours(struct finder *finder, const char *folder, size_t known) {
  const char *root = finder->root;
  struct arena scratch = {0};
  text_vector names;
  if (!folder_list(&scratch, path_join(&scratch, root, folder), &names))
    note_mishap(finder, folder);
  vector_each (name, &names) {
    struct resolution file = {.path = path_join(&scratch, folder, *name)};
    const char *path = file.path;
    bool is_seen = !lstat(path_join(&scratch, root, path), &file.status);
    bool is_link = is_seen && S_ISLNK(file.status.st_mode);
    if (!is_seen || (is_link && !path_resolve(&scratch, root, path, &file))) {
      note_mishap(finder, path);
      continue;
    }
    if (!is_link && file.status.st_nlink == 1)
      continue;
    struct input_file input = {.path = file.path, .status = file.status};
    const struct input_file *same =
        bsearch(&input, finder->inputs.items, known, sizeof input, compare_files);
    if (same && same->kind == INPUT_IMAGE)
      keep_input(finder, input, &file.links);
  }
  arena_release(&scratch);
}

static void gather_names(struct finder *finder) {
  merge_names(finder);
  text_vector folders = {0};
  vector_each (input, &finder->inputs)
    if (input->kind == INPUT_IMAGE)
      vector_push(finder->arena, &folders, path_folder(finder->arena, input->path));
  texts_sort(&folders);
  size_t known = finder->inputs.count;
  vector_each (folder, &folders)
    add_neighbours(finder, *folder, known);
  merge_names(finder);
  vector_each (input, &finder->inputs) {
    texts_sort(&input->hard_links);
    texts_sort(&input->links);
  }
  qsort(finder->inputs.items, finder->inputs.count, sizeof(struct input_file), compare_paths);
}

static bool any_inside(const text_vector *names, const char *path) {
  vector_each (name, names)
    if (path_inside(*name, path))
      return true;
  return false;
}

bool input_has_name(const struct input_file *input, const char *path) {
  return path_inside(input->path, path) || any_inside(&input->hard_links, path) ||
         any_inside(&input->links, path);
}

struct found_files search_files(const struct input_search *search, struct arena *arena) {
  struct finder finder = {.root = search->root, .arena = arena};
  struct walk walk = {search->root, search->avoided, &finder, add_file, .problem = add_problem};
  text_vector idle_patterns = {0};
  if (search->state)
    passed_over_load(&finder.passed_over, search->state);
  vector_each (pattern, &search->patterns) {
    const char *inside = path_inside(*pattern, search->root);
    size_t before = finder.inputs.count;
    walk_pattern(&walk, "", inside ? inside : *pattern);
    if (finder.inputs.count == before)
      vector_push(arena, &idle_patterns, *pattern);
  }
  passed_over_finish(&finder.passed_over, search->state && finder.inputs.count && !finder.overlap);
  if (finder.inputs.count)
    gather_names(&finder);
  texts_sort(&finder.archives);
  return (struct found_files){finder.inputs, finder.archives, idle_patterns, finder.overlap};
}

static bool explain_absence(const char *root, const text_vector *archives, struct arena *arena,
                            struct error *error) {
  json_t *counts = archives_to_json(archives);
  const char *description = describe_archives(counts, arena);
  json_decref(counts);
  if (description)
    return fail(error,
                "\"images\" matches no program or library, only %s; unpack them, and name the "
                "folder",
                description);
  return fail(error,
              "\"images\" matches no program or library; its paths are relative to "
              "\"root\", which is %s",
              root);
}

bool find_inputs(const struct manifest *manifest, struct arena *arena, input_file_vector *inputs,
                 text_vector *archives, text_vector *warnings, struct error *error) {
  const char *written[] = {manifest->output, manifest->state, manifest->debug_output,
                           manifest->cache};
  const struct input_search search = {
      manifest->root, manifest->images, {written, COUNT_OF(written), 0}, manifest->state};
  struct found_files found = search_files(&search, arena);
  vector_each (pattern, &found.idle_patterns)
    vector_push(arena, warnings,
                arena_format(arena, "\"images\": %s matches no program or library", *pattern));
  if (found.overlap)
    return fail(error, "\"images\": %s: " AVOIDED_REASON ", and inputs are never modified",
                found.overlap);
  *inputs = found.inputs;
  if (archives)
    *archives = found.archives;
  return inputs->count || explain_absence(manifest->root, &found.archives, arena, error);
}
