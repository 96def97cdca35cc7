#include "coordinator/service/channel.h"

#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/bytes.h"
#include "common/base/numbers.h"

enum {
  READ_SIZE = 16 << 10,
  OWNER_MODE = 0600,
  GROUP_MODE = 0660,
  TAKEOVER_ATTEMPTS = 20,
  TAKEOVER_PAUSE_MICROSECONDS = 50000,
};

const char *default_service_state(struct arena *arena) {
  const char *state = getenv("XDG_STATE_HOME");
  const char *home = getenv("HOME");
  if (state && *state == '/')
    return arena_format(arena, "%s/bfarm", state);
  return home && *home ? arena_format(arena, "%s/.local/state/bfarm", home) : NULL;
}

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
int channel_connect(const char *path, struct error *error) {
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
    int connection = channel_connect(path, error);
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
  if ((!group || open_to_group(path, group, error)) &&
      (!listen(descriptor, SOMAXCONN) || fail_errno(error, "cannot listen at %s", path)))
    return true;
  unlink(path);
  return false;
}

int channel_listen(const char *path, const char *group, struct error *error) {
  struct sockaddr_un address;
  int descriptor = open_socket(path, &address, error);
  if (descriptor < 0 ||
      (remove_stale_socket(path, error) && bind_privately(descriptor, &address, group, error)))
    return descriptor;
  close(descriptor);
  return -1;
}

void channel_set_timeout(int connection, int seconds) {
  struct timeval limit = {.tv_sec = seconds};
  setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

static int append_text(const char *text, size_t size, void *buffer) {
  buffer_append(buffer, text, size);
  return 0;
}

bool channel_send(int connection, const json_t *message, struct error *error) {
  struct arena arena = {0};
  struct buffer line = {.arena = &arena};
  json_dump_callback(message, append_text, &line, JSON_COMPACT);
  buffer_append(&line, "\n", 1);
  bool sound = true;
  for (size_t sent = 0; sound && sent < line.size;) {
    ssize_t count = send(connection, line.data + sent, line.size - sent, MSG_NOSIGNAL);
    if (count >= 0)
      sent += (size_t)count;
    else if (errno != EINTR)
      sound = fail_errno(error, "cannot send");
  }
  arena_release(&arena);
  return sound;
}

// The end of the input ends a line too.
static bool read_line(int connection, size_t size_limit, struct buffer *line, struct error *error) {
  for (;;) {
    char block[READ_SIZE];
    ssize_t count = read(connection, block, sizeof block);
    if (count < 0 && errno == EINTR)
      continue;
    if (count < 0)
      return errno == EAGAIN ? fail(error, "no message came in time")
                             : fail_errno(error, "cannot receive");
    if (!count)
      return line->size || fail(error, "the connection ended without a message");
    const char *end = memchr(block, '\n', (size_t)count);
    buffer_append(line, block, (size_t)(end ? end - block : count));
    if (line->size > size_limit)
      return fail(error, "a message exceeds the limit of %zu bytes", size_limit);
    if (end)
      return true;
  }
}

json_t *channel_receive(int connection, size_t size_limit, struct error *error) {
  struct arena arena = {0};
  struct buffer line = {.arena = &arena};
  json_t *message = NULL;
  if (read_line(connection, size_limit, &line, error)) {
    json_error_t fault;
    message = json_loadb(line.size ? (const char *)line.data : "", line.size, 0, &fault);
    if (!json_is_object(message)) {
      error_set(error, "a message is not a JSON object: %s", message ? "an array" : fault.text);
      json_decref(message);
      message = NULL;
    }
  }
  arena_release(&arena);
  return message;
}

const char *member_text(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

json_int_t member_number(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

bool job_has_ended(const json_t *job) {
  return json_is_integer(json_object_get(job, "finished"));
}

static const char *const severity_names[] = {
    [SEVERITY_DETAIL] = "detail",
    [SEVERITY_SUMMARY] = "summary",
    [SEVERITY_WARNING] = "warning",
    [SEVERITY_ERROR] = "error",
};

const char *severity_name(enum severity severity) {
  return severity_names[severity];
}

enum severity severity_named(const char *name) {
  for (size_t i = 0; name && i < COUNT_OF(severity_names); i++)
    if (!strcmp(name, severity_names[i]))
      return (enum severity)i;
  return SEVERITY_DETAIL;
}
