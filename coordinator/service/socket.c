#include "coordinator/service/socket.h"

#include <errno.h>
#include <grp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
  OWNER_MODE = 0600,
  GROUP_MODE = 0660,
  TAKEOVER_ATTEMPTS = 20,
  TAKEOVER_PAUSE_MICROSECONDS = 50000,
};

static int open_socket(const char *path, struct sockaddr_un *address, struct error *error) {
  *address = (struct sockaddr_un){.sun_family = AF_UNIX};
  // An empty path would name an abstract socket, which has no permissions.
  if (!*path || strlen(path) >= sizeof address->sun_path) {
    error_set(error, "%s: a socket's path must have 1 to %zu bytes", path,
              sizeof address->sun_path - 1);
    errno = ENAMETOOLONG;
    return -1;
  }
  memcpy(address->sun_path, path, strlen(path));
  int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0)
    error_set_errno(error, "cannot make a socket");
  return descriptor;
}

// Leaves the cause in errno.
int socket_connect(const char *path, struct error *error) {
  struct sockaddr_un address;
  int descriptor = open_socket(path, &address, error);
  if (descriptor < 0 || !connect(descriptor, (struct sockaddr *)&address, sizeof address))
    return descriptor;
  int cause = errno;
  error_set_errno(error, "cannot reach a service at %s", path);
  close(descriptor);
  errno = cause;
  return -1;
}

// A killed service leaves its socket behind, and its children may hold it open for a moment.
static bool remove_stale_socket(const char *path, struct error *error) {
  struct stat status;
  if (lstat(path, &status))
    return true;
  if (!S_ISSOCK(status.st_mode))
    return fail(error, "%s exists, and is not a socket", path);
  for (int attempt = 0; attempt < TAKEOVER_ATTEMPTS; attempt++) {
    int connection = socket_connect(path, error);
    if (connection < 0)
      return errno == ECONNREFUSED && (!unlink(path) || fail_errno(error, "%s", path));
    close(connection);
    usleep(TAKEOVER_PAUSE_MICROSECONDS);
  }
  return fail(error, "another service is listening at %s", path);
}

static bool open_to_group(const char *path, const char *name, struct error *error) {
  const struct group *group = getgrnam(name);
  if (!group)
    return fail(error, "no group is named %s", name);
  if (lchown(path, (uid_t)-1, group->gr_gid) || chmod(path, GROUP_MODE))
    return fail_errno(error, "cannot give %s to the group %s", path, name);
  return true;
}

// The file gets the mode that the socket has when it is bound, so it is never open to others.
static bool bind_privately(int descriptor, const struct sockaddr_un *address, const char *group,
                           struct error *error) {
  const char *path = address->sun_path;
  if (fchmod(descriptor, OWNER_MODE) ||
      bind(descriptor, (const struct sockaddr *)address, sizeof *address))
    return fail_errno(error, "cannot make the socket %s", path);
  if (!group || open_to_group(path, group, error))
    return true;
  unlink(path);
  return false;
}

int socket_bind(const char *path, const char *group, struct error *error) {
  struct sockaddr_un address;
  int descriptor = open_socket(path, &address, error);
  if (descriptor < 0 ||
      (remove_stale_socket(path, error) && bind_privately(descriptor, &address, group, error)))
    return descriptor;
  close(descriptor);
  return -1;
}

// systemd's protocol for Type=notify is one datagram. A leading '@' marks an abstract address.
void socket_tell_systemd_ready(void) {
  static const char message[] = "READY=1";
  const char *path = getenv("NOTIFY_SOCKET");
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  size_t length = path ? strlen(path) : 0;
  if (!length || length > sizeof address.sun_path)
    return;
  memcpy(address.sun_path, path, length);
  if (*path == '@')
    address.sun_path[0] = '\0';
  int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0)
    return;
  sendto(descriptor, message, sizeof message - 1, 0, (struct sockaddr *)&address,
         (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
  close(descriptor);
}
