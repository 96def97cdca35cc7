#include "coordinator/files/collage.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "coordinator/files/path.h"

bool path_format(char path[PATH_MAX], const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  bool fits = (unsigned)vsnprintf(path, PATH_MAX, format, arguments) < PATH_MAX;
  va_end(arguments);
  if (!fits)
    errno = ENAMETOOLONG;
  return fits;
}

static bool join(char path[PATH_MAX], const char *folder, const char *inside) {
  return path_format(path, "%s%s%s", folder, folder[1] && *inside ? "/" : "", inside);
}

static bool take_status(struct spot *spot, const char *folder, const char *inside) {
  if (join(spot->real, folder, inside) && !lstat(spot->real, &spot->status))
    return true;
  spot->status = (struct stat){0};
  return errno == ENOENT;
}

// What is missing is to be made in the root, unless only the layer has its folder.
static bool lacks_folder_in_root(const struct collage *collage, const char *path) {
  char folder[PATH_MAX];
  struct stat status;
  return path_format(folder, "%s%.*s", collage->root, (int)(path_name(path) - path), path) &&
         lstat(folder, &status);
}

bool collage_look(const struct collage *collage, struct spot *spot) {
  spot->is_laid = false;
  for (size_t i = collage->grafts.count; i--;) {
    const char *inside = path_inside(spot->path, collage->grafts.items[i].path);
    if (inside)
      return take_status(spot, collage->grafts.items[i].source, inside);
  }
  const char *inside = spot->path + 1;
  mode_t laid =
      collage->layer && take_status(spot, collage->layer, inside) ? spot->status.st_mode : 0;
  if (!laid || S_ISDIR(laid)) {
    bool is_seen = take_status(spot, collage->root, inside);
    if (S_ISDIR(spot->status.st_mode) || !collage->layer || (!is_seen && errno != ENOTDIR))
      return is_seen;
    if (!laid && (spot->status.st_mode || !lacks_folder_in_root(collage, spot->path)))
      return is_seen;
    take_status(spot, collage->layer, inside);
  }
  spot->is_laid = spot->met_layer = true;
  return true;
}

static bool stop_with(int problem) {
  errno = problem;
  return false;
}

static void go_up(char *path, const char *top) {
  char *slash = strrchr(path, '/');
  if (strcmp(path, top) != 0)
    slash[slash == path] = '\0';
}

static bool take_step(char *path, const char *top, const char *name, size_t length) {
  size_t end = path[1] ? strlen(path) : 0;
  if (length == 2 && !strncmp(name, "..", length))
    go_up(path, top);
  else if (end + length + 2 > PATH_MAX)
    return stop_with(ENAMETOOLONG);
  else if (length != 1 || *name != '.')
    *(char *)mempcpy(mempcpy(path + end, "/", 1), name, length) = '\0';
  return true;
}

// Puts the target of the link at the spot before the `rest` of what is `pending`.
static bool enter_link(struct spot *spot, const char *top, char *pending, const char *rest) {
  char target[PATH_MAX];
  ssize_t length = readlink(spot->real, target, sizeof target);
  if (length <= 0)
    return false;
  if ((size_t)length + strlen(rest) >= PATH_MAX)
    return stop_with(ENAMETOOLONG);
  memmove(pending + length, rest, strlen(rest) + 1);
  memcpy(pending, target, (size_t)length);
  go_up(spot->path, top);
  return *target != '/' || path_format(spot->path, "%s", top);
}

static bool stop_in_proc(struct spot *spot, const char *rest) {
  spot->is_in_proc = true;
  spot->is_laid = false;
  spot->status = (struct stat){0};
  return path_format(spot->path, "/proc/%s", rest) && path_format(spot->real, "%s", spot->path);
}

bool collage_locate(const struct collage *collage, const char *top, const char *path, bool follows,
                    struct spot *spot) {
  char pending[PATH_MAX];
  spot->met_layer = spot->is_in_proc = false;
  if (!path_format(pending, "%s", path) || !path_format(spot->path, "%s", top))
    return false;
  unsigned followed = 0;
  bool is_known = false;
  for (const char *next = pending; *(next += strspn(next, "/"));) {
    size_t length = strcspn(next, "/");
    if (!strcmp(spot->path, "/proc") && *next != '.')
      return stop_in_proc(spot, next);
    if (!take_step(spot->path, top, next, length) || !collage_look(collage, spot))
      return false;
    next += length;
    mode_t mode = spot->status.st_mode;
    is_known = !S_ISLNK(mode) || !(follows || *next);
    if (!is_known) {
      if (++followed > MOST_LINKS)
        return stop_with(ELOOP);
      if (!enter_link(spot, top, pending, next))
        return false;
      next = pending;
    } else if (mode ? *next && !S_ISDIR(mode) : next[strspn(next, "/")]) {
      return stop_with(mode ? ENOTDIR : ENOENT);
    }
  }
  return is_known || collage_look(collage, spot);
}

bool collage_path_of(const struct collage *collage, const char *real, char path[PATH_MAX]) {
  const char *inside = collage->layer ? path_inside(real, collage->layer) : NULL;
  if (!inside)
    inside = path_inside(real, collage->root);
  if (inside)
    return join(path, "/", inside);
  for (size_t i = collage->grafts.count; i--;) {
    inside = path_inside(real, collage->grafts.items[i].source);
    if (inside)
      return join(path, collage->grafts.items[i].path, inside);
  }
  return false;
}
