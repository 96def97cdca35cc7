#include "coordinator/service/client.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "coordinator/service/message.h"
#include "coordinator/service/socket.h"

enum {
  REPLY_SECONDS = 120,
  RESTART_SECONDS = 120,
  RETRY_PAUSE_MICROSECONDS = 100000,
};

static json_t *receive_reply(FILE *stream, struct error *error) {
  char *line = NULL;
  ssize_t size = getline(&line, &(size_t){0}, stream);
  json_t *reply = NULL;
  if (!ferror(stream))
    reply = message_parse((struct bytes){(const uint8_t *)line, size > 0 ? (size_t)size : 0},
                          SIZE_MAX, error);
  else if (errno == EAGAIN)
    error_set(error, "no message came in time");
  else
    error_set_errno(error, "cannot receive");
  free(line);
  return reply;
}

static json_t *exchange(struct client *client, struct bytes request) {
  int connection = socket_connect(client->server, &client->error);
  if (connection < 0)
    return NULL;
  client->reached = true;
  struct timeval limit = {.tv_sec = REPLY_SECONDS};
  setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  // A call that is cut short needs no care here, since the whole exchange is tried again.
  bool sent = send(connection, request.data, request.size, MSG_NOSIGNAL) == (ssize_t)request.size;
  FILE *stream = sent ? fdopen(connection, "r") : NULL;
  json_t *reply = NULL;
  if (stream) {
    reply = receive_reply(stream, &client->error);
    fclose(stream);
  } else {
    error_set_errno(&client->error, "cannot send");
    close(connection);
  }
  if (!reply)
    error_prefix(&client->error, "the service at %s does not answer", client->server);
  return reply;
}

static json_t *exchange_patiently(struct client *client, struct bytes request) {
  uint64_t start = clock_now();
  for (;;) {
    json_t *reply = exchange(client, request);
    if (reply || !client->reached || seconds_since(start) >= RESTART_SECONDS)
      return reply;
    usleep(RETRY_PAUSE_MICROSECONDS);
  }
}

json_t *client_ask(struct client *client, const char *command, json_t *members) {
  json_t *request = json_pack("{siss}", "version", SERVICE_VERSION, "command", command);
  json_object_update_new(request, members);
  struct arena arena = {0};
  json_t *reply = exchange_patiently(client, message_line(request, &arena));
  arena_release(&arena);
  json_decref(request);
  const json_t *failure = json_object_get(reply, "error");
  if (!failure)
    return reply;
  const char *code = member_text(failure, "code");
  const char *message = member_text(failure, "message");
  error_set(&client->error, "%s", message ? message : "the service refuses");
  client->is_at_fault = code && strcmp(code, "internal") != 0;
  json_decref(reply);
  return NULL;
}
