#include "coordinator/files/walk.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "coordinator/files/folder.h"

static void report_errno(const struct walk *walk, const char *path, const char *what) {
  struct error error;
  error_set_errno(&error, "%s", what);
  walk->problem(walk->context, *path ? path : ".", &error);
}

static void pass_over(const struct walk *walk, const char *path, const char *reason) {
  if (walk->pass_over)
    walk->pass_over(walk->context, path, reason);
}

static void report_unreadable(const struct walk *walk, const char *path, const char *what,
                              bool named) {
  if (named || !walk->pass_over || is_mishap(errno)) {
    report_errno(walk, path, what);
    return;
  }
  struct error error;
  error_set_errno(&error, "%s", what);
  pass_over(walk, path, error.text);
}

// A broken link is passed over, but one that could not be followed just now is not.
static bool resolve(const struct walk *walk, struct arena *arena, const char *path,
                    struct resolution *found) {
  if (path_resolve(arena, walk->root, path, found))
    return true;
  if (is_mishap(errno))
    report_errno(walk, path, "cannot read");
  else if (errno == EACCES)
    pass_over(walk, path, "a folder on the way to it is closed");
  else if (walk->pass_over && path_read_link(arena, path_join(arena, walk->root, path)))
    pass_over(walk, path, "it is a broken link");
  return false;
}

static bool is_avoided(const struct walk *walk, const char *absolute) {
  vector_each (folder, &walk->avoided)
    if (path_inside(absolute, *folder))
      return true;
  return false;
}

// Reading the kernel's own files can block, or act on a device.
static bool is_kernel_interface(const char *absolute) {
  struct statfs system;
  return !statfs(absolute, &system) &&
         (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC);
}

static text_vector list_folder(const struct walk *walk, struct arena *arena, const char *folder,
                               bool named) {
  const char *absolute = path_join(arena, walk->root, folder);
  text_vector names = {0};
  if (!is_avoided(walk, absolute) && !is_kernel_interface(absolute) &&
      !folder_list(arena, absolute, &names))
    report_unreadable(walk, folder, "cannot read the folder", named);
  return names;
}

static void visit_file(const struct walk *walk, struct arena *arena, const struct resolution *file,
                       bool named) {
  const char *reason = NULL;
  if (!S_ISREG(file->status.st_mode))
    reason = "not a regular file";
  else if (is_avoided(walk, path_join(arena, walk->root, file->path)))
    reason = AVOIDED_REASON;
  if (!reason) {
    walk->file(walk->context, file, named);
  } else if (named) {
    struct error error;
    error_set(&error, "%s", reason);
    walk->problem(walk->context, file->path, &error);
  } else {
    pass_over(walk, file->path, reason);
  }
}

static bool is_skipped(const struct walk *walk, const char *name) {
  return walk->is_hidden && walk->is_hidden(name);
}

static void visit_link(const struct walk *walk, struct arena *arena, const char *link) {
  struct resolution target;
  if (!resolve(walk, arena, link, &target))
    return;
  if (S_ISDIR(target.status.st_mode))
    pass_over(walk, link, "a link to a folder is followed only if it is named");
  else
    visit_file(walk, arena, &target, false);
}

static void visit_folder(const struct walk *walk, const char *folder, bool named) {
  struct arena arena = {0};
  text_vector names = list_folder(walk, &arena, folder, named);
  vector_each (name, &names) {
    if (is_skipped(walk, *name))
      continue;
    struct resolution entry = {.path = path_join(&arena, folder, *name)};
    if (lstat(path_join(&arena, walk->root, entry.path), &entry.status)) {
      if (errno != ENOENT)
        report_unreadable(walk, entry.path, "cannot read", false);
    } else if (S_ISDIR(entry.status.st_mode)) {
      visit_folder(walk, entry.path, false);
    } else if (S_ISLNK(entry.status.st_mode)) {
      visit_link(walk, &arena, entry.path);
    } else {
      visit_file(walk, &arena, &entry, false);
    }
  }
  arena_release(&arena);
}

static void visit(const struct walk *walk, struct arena *arena, const struct resolution *found,
                  bool named) {
  if (S_ISDIR(found->status.st_mode))
    visit_folder(walk, found->path, named);
  else
    visit_file(walk, arena, found, named);
}

// Visits what the components from `next` to `end` match under `path`.
static bool expand(const struct walk *walk, const char *path, const char *const *next,
                   const char *const *end) {
  struct arena arena = {0};
  struct resolution found;
  bool exists = resolve(walk, &arena, path, &found);
  bool matched = exists && next == end;
  if (matched)
    visit(walk, &arena, &found, false);
  if (!exists || matched || !S_ISDIR(found.status.st_mode)) {
    arena_release(&arena);
    return matched;
  }
  bool any_depth = !strcmp(*next, "**");
  text_vector names = {0};
  if (!path_is_pattern(*next))
    matched = expand(walk, path_join(&arena, found.path, *next), next + 1, end);
  else if (any_depth)
    matched = expand(walk, found.path, next + 1, end);
  if (path_is_pattern(*next) && !(any_depth && next + 1 == end))
    names = list_folder(walk, &arena, found.path, false);
  vector_each (name, &names) {
    const char *child = path_join(&arena, found.path, *name);
    if (any_depth ? !is_skipped(walk, *name) &&
                        !path_read_link(&arena, path_join(&arena, walk->root, child))
                  : !fnmatch(*next, *name, FNM_PERIOD))
      matched |= expand(walk, child, any_depth ? next : next + 1, end);
  }
  arena_release(&arena);
  return matched;
}

bool walk_pattern(const struct walk *walk, const char *start, const char *pattern) {
  struct arena arena = {0};
  const char *path = path_join(&arena, start, pattern);
  struct resolution found;
  bool matched = true;
  // A file may be called "[" or "a?", so the plain meaning comes first.
  if (path_resolve(&arena, walk->root, path, &found)) {
    visit(walk, &arena, &found, true);
  } else if (!path_is_pattern(pattern)) {
    report_errno(walk, path + strspn(path, "/"), "cannot find it");
  } else {
    text_vector components = path_components(&arena, pattern);
    matched = expand(walk, *pattern == '/' ? "" : start, components.items,
                     components.items + components.count);
  }
  arena_release(&arena);
  return matched;
}
