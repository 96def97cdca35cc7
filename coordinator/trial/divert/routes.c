#include "coordinator/trial/divert/routes.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "coordinator/files/path.h"
#include "coordinator/trial/divert/stage.h"

#define DIGITS "0123456789"

bool stop_fail(const struct stop *stop, int problem) {
  tracee_answer(stop->tracee, -problem);
  return false;
}

bool stop_has_own_root(const struct stop *stop) {
  return stop->diversion->collage.root[1];
}

void route_note_opening(const struct stop *stop, const struct route *route) {
  char note[PATH_MAX];
  if (!route->substitute ||
      !path_format(note, "%s/%s", stop->diversion->opened, path_name(route->substitute)))
    return;
  int file = open(note, O_RDONLY | O_CREAT | O_CLOEXEC, S_IRUSR);
  if (file >= 0)
    close(file);
}

bool route_read_link(const struct stop *stop, const char *link, char real[PATH_MAX],
                     char target[PATH_MAX]) {
  const struct diversion *diversion = stop->diversion;
  if (!tracee_read_link(stop->tracee, link, real))
    return false;
  if (*real != '/' || !(stage_path_of(diversion->stage, real, target) ||
                        collage_path_of(&diversion->collage, real, target)))
    path_format(target, "%s", real);
  return true;
}

static bool make_absolute(const struct stop *stop, int folder, const char *path, char *absolute,
                          struct route *route) {
  char link[PATH_MAX] = "/proc/thread-self/cwd";
  char real[PATH_MAX];
  char start[PATH_MAX];
  if (*path == '/')
    return path_format(absolute, "%s", path);
  if (folder != AT_FDCWD)
    path_format(link, "/proc/thread-self/fd/%d", folder);
  if (!route_read_link(stop, link, real, start))
    return false;
  if (*start != '/')
    return stop_fail(stop, *start ? ENOTDIR : EBADF);
  route->is_diverted |= strcmp(real, start) != 0;
  return path_format(absolute, "%s%s%s", start, start[1] ? "/" : "", path) ||
         stop_fail(stop, errno);
}

// The length of the part of a path in /proc that is a link to a process's program or to one of its
// folders, or zero. A link to an open file is left to the kernel.
static size_t measure_process_link(const char *path, bool follows) {
  const char *name = strchr(path + strlen("/proc/"), '/');
  if (!name++)
    return 0;
  const char *task = path_inside(name, "task");
  if (task && task[strspn(task, DIGITS)] == '/')
    name = task + strspn(task, DIGITS) + 1;
  const char *descriptor = path_inside(name, "fd");
  const char *end = descriptor ? descriptor + strspn(descriptor, DIGITS) : strchrnul(name, '/');
  bool is_link = descriptor
                     ? end > descriptor && *end == '/'
                     : (follows || *end) && (path_inside(name, "exe") || path_inside(name, "cwd") ||
                                             path_inside(name, "root"));
  return is_link ? (size_t)(end - path) : 0;
}

// Sets `absolute` to where the route goes on, or empties it.
static bool leave_proc(const struct stop *stop, bool follows, struct route *route, char *absolute) {
  const char *path = route->spot.path;
  size_t length = route->spot.is_in_proc ? measure_process_link(path, follows) : 0;
  char link[PATH_MAX];
  char real[PATH_MAX];
  char target[PATH_MAX];
  *absolute = '\0';
  if (!length)
    return true;
  path_format(link, "%.*s", (int)length, path);
  if (!route_read_link(stop, link, real, target))
    return false;
  // A file that has been removed can be reached by its link alone.
  bool is_moved = strcmp(real, target) != 0;
  if (*target != '/' || (!is_moved && !path[length]) || strstr(target, " (deleted)"))
    return true;
  route->is_diverted |= is_moved;
  return path_format(absolute, "%s%s", target, path + length) || stop_fail(stop, errno);
}

static void note(const struct stop *stop, const char *path, unsigned uses) {
  if (uses && stop->note_use)
    stop->note_use(stop->context, path, uses);
}

// The thread may get through where the supervisor cannot, as from a folder below a closed one.
static bool give_up(const struct stop *stop, struct route *route) {
  route->spot.status = (struct stat){0};
  route->substitute = NULL;
  return !(route->is_diverted || route->spot.met_layer) || stop_fail(stop, errno);
}

bool route_find(const struct stop *stop, int folder, const char *path, bool follows, unsigned uses,
                struct route *route) {
  const struct diversion *diversion = stop->diversion;
  char absolute[PATH_MAX];
  route->is_diverted = stop_has_own_root(stop);
  if (!make_absolute(stop, folder, path, absolute, route))
    return false;
  // A program may have such a path from /proc/self/maps.
  const struct collage plain = {.root = "/"};
  for (unsigned followed = 0; *absolute; followed++) {
    const struct collage *collage =
        path_inside(absolute, diversion->stage) ? &plain : &diversion->collage;
    note(stop, absolute, uses);
    if (followed > MOST_LINKS)
      return stop_fail(stop, ELOOP);
    if (!collage_locate(collage, "/", absolute, follows, &route->spot))
      return give_up(stop, route);
    route->is_diverted |= route->spot.met_layer || strcmp(route->spot.path, route->spot.real) != 0;
    if (!leave_proc(stop, follows, route, absolute))
      return false;
  }
  const struct substitute *substitute = vector_find_text(&diversion->substitutes, route->spot.real);
  route->substitute = substitute ? substitute->file : NULL;
  route->is_diverted |= substitute != NULL;
  return true;
}
