// The service's Unix socket. A connection carries one request and one reply, each a line of JSON
// that schemas/service.schema.json describes.
#pragma once

#include <jansson.h>

#include "common/base/arena.h"
#include "common/base/error.h"
#include "coordinator/report/observer.h"

enum {
  SERVICE_VERSION = 1,
  REQUEST_SIZE_LIMIT = 64 << 10,
};

// Where a service keeps its files, and listens, unless it is told otherwise. NULL without a home.
const char *default_service_state(struct arena *arena);
#define DEFAULT_SOCKET_NAME "socket"

// Both return a descriptor, or -1. Only the owner, and `group` if it is set, can connect.
int channel_listen(const char *path, const char *group, struct error *error);
int channel_connect(const char *path, struct error *error);

// Limits how long each read and write may block.
void channel_set_timeout(int connection, int seconds);
bool channel_send(int connection, const json_t *message, struct error *error);
// The caller owns the object.
json_t *channel_receive(int connection, size_t size_limit, struct error *error);

// NULL and 0 stand for members that are absent or of another type.
const char *member_text(const json_t *object, const char *key);
json_int_t member_number(const json_t *object, const char *key);
bool job_has_ended(const json_t *job);

const char *severity_name(enum severity severity);
enum severity severity_named(const char *name);
