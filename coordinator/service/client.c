#include "coordinator/service/client.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "coordinator/cli/arguments.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/files/path.h"
#include "coordinator/service/channel.h"

enum {
  REPLY_SECONDS = 120,
  REPLY_SIZE_LIMIT = 1 << 30,
  RESTART_SECONDS = 120,
  RETRY_PAUSE_MICROSECONDS = 100000,
};

static const char *default_server(struct arena *arena) {
  const char *named = getenv("BFARM_SERVER");
  if (named && *named)
    return named;
  const char *state = default_service_state(arena);
  return state ? path_join(arena, state, DEFAULT_SOCKET_NAME) : NULL;
}

static json_t *exchange(struct client *client, const json_t *request, struct error *error) {
  int connection = channel_connect(client->server, error);
  if (connection < 0)
    return NULL;
  client->reached = true;
  channel_set_timeout(connection, REPLY_SECONDS);
  json_t *reply = channel_send(connection, request, error)
                      ? channel_receive(connection, REPLY_SIZE_LIMIT, error)
                      : NULL;
  if (!reply)
    error_prefix(error, "the service at %s does not answer", client->server);
  close(connection);
  return reply;
}

static time_t seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec;
}

static json_t *exchange_patiently(struct client *client, const json_t *request) {
  time_t deadline = seconds_now() + RESTART_SECONDS;
  for (;;) {
    struct error error;
    json_t *reply = exchange(client, request, &error);
    if (reply)
      return reply;
    if (!client->reached || seconds_now() >= deadline) {
      terminal_error("%s", error.text);
      client->status = EXIT_NO_SERVICE;
      return NULL;
    }
    usleep(RETRY_PAUSE_MICROSECONDS);
  }
}

static json_t *check_reply(struct client *client, json_t *reply) {
  const json_t *failure = json_object_get(reply, "error");
  if (!failure)
    return reply;
  const char *code = member_text(failure, "code");
  const char *message = member_text(failure, "message");
  terminal_error("%s", message ? message : "the service refuses");
  client->status = code && strcmp(code, "internal") != 0 ? EXIT_USAGE : EXIT_NO_SERVICE;
  json_decref(reply);
  return NULL;
}

json_t *client_ask(struct client *client, const char *command, json_t *members) {
  if (!client->server)
    client->server = default_server(&client->arena);
  json_t *request = json_pack("{siss}", "version", SERVICE_VERSION, "command", command);
  json_object_update_new(request, members);
  json_t *reply = NULL;
  if (client->server)
    reply = check_reply(client, exchange_patiently(client, request));
  else
    client->status = usage_error(command, "name the service's socket with --server");
  json_decref(request);
  return reply;
}
