#include "coordinator/files/path.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *path_join(struct arena *arena, const char *folder, const char *name) {
  if (!*folder || *name == '/')
    return arena_text(arena, name);
  bool needs_slash = *name && folder[strlen(folder) - 1] != '/';
  return arena_format(arena, "%s%s%s", folder, needs_slash ? "/" : "", name);
}

const char *path_folder(struct arena *arena, const char *path) {
  const char *slash = strrchr(path, '/');
  if (!slash)
    return "";
  return slash == path ? "/" : arena_format(arena, "%.*s", (int)(slash - path), path);
}

const char *path_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

text_vector path_components(struct arena *arena, const char *path) {
  text_vector components = {0};
  char *rest = arena_text(arena, path);
  for (const char *component; (component = strsep(&rest, "/"));)
    if (*component && strcmp(component, ".") != 0)
      vector_push(arena, &components, component);
  return components;
}

const char *path_tidy(struct arena *arena, const char *path) {
  text_vector components = path_components(arena, path);
  return texts_join(arena, &components, SIZE_MAX, "/");
}

const char *path_absolute(struct arena *arena, const char *path) {
  char current[PATH_MAX] = "";
  return *path == '/' || getcwd(current, sizeof current) ? path_join(arena, current, path) : NULL;
}

const char *path_inside(const char *path, const char *folder) {
  size_t length = strlen(folder);
  if (strncmp(path, folder, length) != 0)
    return NULL;
  if (!length || !path[length] || folder[length - 1] == '/')
    return path + length;
  return path[length] == '/' ? path + length + 1 : NULL;
}

const char *path_canonical(struct arena *arena, const char *absolute) {
  text_vector components = path_components(arena, absolute);
  const char *path = "/";
  vector_each (component, &components) {
    char real[PATH_MAX];
    path = strcmp(*component, "..") ? path_join(arena, path, *component) : path_folder(arena, path);
    if (realpath(path, real))
      path = arena_text(arena, real);
  }
  return path;
}

bool path_is_pattern(const char *path) {
  return strpbrk(path, "*?[");
}

const char *path_read_link(struct arena *arena, const char *path) {
  char target[PATH_MAX];
  ssize_t length = readlink(path, target, sizeof target);
  return length < 0 ? NULL : arena_format(arena, "%.*s", (int)length, target);
}

// Puts the components of `path` on a stack whose top is resolved next.
static void push_components(struct arena *arena, text_vector *pending, const char *path) {
  text_vector components = path_components(arena, path);
  while (components.count)
    vector_push(arena, pending, components.items[--components.count]);
}

bool path_resolve(struct arena *arena, const char *root, const char *path,
                  struct resolution *resolution) {
  *resolution = (struct resolution){.path = ""};
  text_vector pending = {0};
  push_components(arena, &pending, path);
  for (unsigned followed = 0; pending.count;) {
    const char *component = pending.items[--pending.count];
    const char *next = strcmp(component, "..") ? path_join(arena, resolution->path, component)
                                               : path_folder(arena, resolution->path);
    const char *target = path_read_link(arena, path_join(arena, root, next));
    if (!target && errno != EINVAL)
      return false;
    if (!target) {
      resolution->path = next;
      continue;
    }
    if (++followed > MOST_LINKS) {
      errno = ELOOP;
      return false;
    }
    if (!pending.count)
      vector_push(arena, &resolution->links, next);
    if (*target == '/')
      resolution->path = "";
    push_components(arena, &pending, target);
  }
  return !lstat(path_join(arena, root, resolution->path), &resolution->status);
}
