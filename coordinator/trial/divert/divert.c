#include "coordinator/trial/divert/divert.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/base/numbers.h"
#include "coordinator/files/path.h"
#include "coordinator/trial/divert/listing.h"
#include "coordinator/trial/divert/programs.h"
#include "coordinator/trial/divert/stage.h"

enum {
  MOST_THREADS = 1 << 16,
};

bool diverter_open(struct diverter *diverter) {
  diverter->tracees = mmap(NULL, MOST_THREADS * sizeof *diverter->tracees, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return diverter->tracees != MAP_FAILED;
}

bool diversion_needs(const struct diversion *diversion, const struct call *call) {
  return call->role != ROLE_SOCKET || diversion->collage.root[1] || diversion->collage.layer;
}

static struct tracee *find_tracee(const struct diverter *diverter, pid_t thread) {
  for (size_t i = 0; i < diverter->tracee_count; i++)
    if (diverter->tracees[i].id == thread)
      return &diverter->tracees[i];
  return NULL;
}

// The layer's files are hard links to those of the packages.
static bool is_protected(const struct route *route) {
  const struct stat *status = &route->spot.status;
  return route->substitute ||
         (route->spot.is_laid && S_ISREG(status->st_mode) && status->st_nlink > 1);
}

static bool would_change(const struct call *call, const uint64_t *arguments) {
  return call->role == ROLE_CHANGE ||
         (call->role == ROLE_OPEN && arguments[call->flags] & (O_ACCMODE | O_TRUNC));
}

// rmdir() and others take a path that ends in a slash or a dot otherwise than one that does not.
static const char *ending_of(const char *path) {
  const char *name = path_name(path);
  if (!strcmp(name, ".") || !strcmp(name, ".."))
    return "/.";
  return *name ? "" : "/";
}

static bool pass_route(const struct stop *stop, const struct call *call, const char *path,
                       struct route *route) {
  struct tracee *tracee = stop->tracee;
  char real[PATH_MAX];
  if (is_protected(route) && would_change(call, tracee->arguments))
    return stop_fail(stop, EROFS);
  if (call->role == ROLE_OPEN && call_uses(call, tracee->arguments) & USE_READ)
    route_note_opening(stop, route);
  bool is_ready = route->substitute ? stage_substitute(stop->diversion->stage, route->spot.path,
                                                       route->substitute, real)
                                    : path_format(real, "%s%s", route->spot.real, ending_of(path));
  return is_ready ? tracee_pass(tracee, real, strlen(real) + 1, &tracee->arguments[call->path])
                  : stop_fail(stop, errno);
}

// Links under /proc hold real paths.
static bool read_process_link(const struct stop *stop, const struct call *call, const char *link) {
  struct tracee *tracee = stop->tracee;
  char real[PATH_MAX];
  char target[PATH_MAX];
  if (!route_read_link(stop, link, real, target))
    return false;
  int room = (int)tracee->arguments[call->path + 2];
  if (!strcmp(real, target) || room <= 0)
    return true;
  size_t size = min_u64(strlen(target), (uint64_t)room);
  return tracee_write(tracee, tracee->arguments[call->path + 1], target, size) &&
         tracee_answer(tracee, (int64_t)size);
}

static bool divert_path(const struct stop *stop, const struct call *call, bool *is_changed) {
  struct tracee *tracee = stop->tracee;
  const uint64_t *arguments = tracee->arguments;
  int folder = call->folder == NO_ARGUMENT ? AT_FDCWD : (int)arguments[call->folder];
  char path[PATH_MAX];
  struct route route;
  *path = '\0';
  if (arguments[call->path] && !tracee_read_text(tracee, arguments[call->path], path))
    return false;
  if (!*path) // The call is for a descriptor.
    return true;
  if (call->role == ROLE_EXECUTE)
    return divert_program(stop, call, folder, path);
  if (!route_find(stop, folder, path, call_follows(call, arguments), call_uses(call, arguments),
                  &route))
    return false;
  if (call->role == ROLE_READ_LINK && route.spot.is_in_proc &&
      !read_process_link(stop, call, route.spot.path))
    return false;
  *is_changed |= route.is_diverted;
  return !route.is_diverted || pass_route(stop, call, path, &route);
}

static bool divert_paths(const struct stop *stop, const struct call *first) {
  bool is_changed = false;
  for (const struct call *call = first; call < calls + call_count && call->number == first->number;
       call++)
    if (!divert_path(stop, call, &is_changed))
      return false;
  return is_changed ? tracee_change_call(stop->tracee) : tracee_leave_call(stop->tracee);
}

static bool tell_folder(const struct stop *stop) {
  struct tracee *tracee = stop->tracee;
  char real[PATH_MAX];
  char path[PATH_MAX];
  if (!route_read_link(stop, "/proc/thread-self/cwd", real, path))
    return false;
  size_t size = strlen(path) + 1;
  if (!strcmp(real, path))
    return tracee_leave_call(tracee);
  if (size > tracee->arguments[1])
    return stop_fail(stop, ERANGE);
  return tracee_write(tracee, tracee->arguments[0], path, size) &&
         tracee_answer(tracee, (int64_t)size);
}

static bool divert_socket(const struct stop *stop, const struct call *call) {
  const struct diversion *diversion = stop->diversion;
  struct tracee *tracee = stop->tracee;
  struct sockaddr_un address = {0};
  size_t size = min_u64((uint32_t)tracee->arguments[2], sizeof address);
  char path[PATH_MAX];
  struct route route;
  if (!tracee_read(tracee, tracee->arguments[1], &address, size))
    return false;
  if (address.sun_family != AF_UNIX || !*address.sun_path)
    return tracee_leave_call(tracee);
  path_format(path, "%.*s", (int)sizeof address.sun_path, address.sun_path);
  if (!route_find(stop, AT_FDCWD, path, call->follows, 0, &route))
    return false;
  if (!route.is_diverted)
    return tracee_leave_call(tracee);
  const char *inside = path_inside(route.spot.real, diversion->collage.root);
  if (inside && diversion->short_root)
    path_format(path, "%s/%s", diversion->short_root, inside);
  else
    path_format(path, "%s", route.spot.real);
  if (strlen(path) >= sizeof address.sun_path)
    return stop_fail(stop, ENAMETOOLONG);
  memcpy(address.sun_path, path, strlen(path) + 1);
  tracee->arguments[2] = sizeof address;
  return tracee_pass(tracee, &address, sizeof address, &tracee->arguments[1]) &&
         tracee_change_call(tracee);
}

static bool settle(const struct stop *stop, const struct call *call) {
  switch (call->role) {
  case ROLE_LIST:
    return divert_listing(stop);
  case ROLE_TELL_FOLDER:
    return tell_folder(stop);
  case ROLE_SOCKET:
    return divert_socket(stop, call);
  case ROLE_DEBUG:
    return tracee_leave_call(stop->tracee);
  // Programs are prepared for a kernel that lacks these.
  case ROLE_OPEN_RESTRICTED:
  case ROLE_UNSEEN:
    return stop_fail(stop, ENOSYS);
  default:
    return divert_paths(stop, call);
  }
}

static const struct call *find_call(uint64_t number) {
  for (const struct call *call = calls; call < calls + call_count; call++)
    if (call->number == number)
      return call;
  return NULL;
}

enum divert_result divert_call(struct diverter *diverter, pid_t thread) {
  struct tracee *tracee = find_tracee(diverter, thread);
  if (!tracee && diverter->tracee_count < MOST_THREADS)
    *(tracee = &diverter->tracees[diverter->tracee_count++]) = (struct tracee){.id = thread};
  errno = 0;
  if (!tracee || !tracee_begin(tracee))
    return errno == ESRCH ? DIVERTED : DIVERT_UNSEEN;
  const struct call *call = find_call(tracee->number);
  char root[PATH_MAX];
  // From a real chroot, no path leads to the stage.
  if (diverter->has_seen_chroot && !tracee_read_link(tracee, "/proc/thread-self/root", root))
    return DIVERTED;
  if (!call || (diverter->has_seen_chroot && *root && root[1])) {
    tracee_leave_call(tracee);
    return DIVERT_UNSEEN;
  }
  diverter->has_seen_chroot |= call->role == ROLE_CHANGE_ROOT;
  diverter->stop.tracee = tracee;
  settle(&diverter->stop, call);
  return call->role == ROLE_DEBUG ? DIVERT_DEBUGGER : DIVERTED;
}

void divert_return(struct diverter *diverter, pid_t thread) {
  if (diverter_awaits(diverter, thread))
    tracee_end(find_tracee(diverter, thread));
}

bool diverter_awaits(const struct diverter *diverter, pid_t thread) {
  const struct tracee *tracee = find_tracee(diverter, thread);
  return tracee && tracee->state != TRACEE_RUNNING;
}

void diverter_forget(struct diverter *diverter, pid_t thread) {
  struct tracee *tracee = find_tracee(diverter, thread);
  if (tracee)
    *tracee = diverter->tracees[--diverter->tracee_count];
}
