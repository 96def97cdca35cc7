// What passes over the service's socket: lines of JSON that schemas/service.schema.json describes.
#pragma once

#include "coordinator/report/observer.h"
#include "coordinator/text/json.h"

enum {
  SERVICE_VERSION = 1,
  REQUEST_SIZE_LIMIT = 64 << 10,
};

// With its newline.
struct bytes message_line(const json_t *message, struct arena *arena);
// `line` is what came, with its newline if it had one. The caller owns the object. NULL on failure.
json_t *message_parse(struct bytes line, size_t size_limit, struct error *error);

bool job_has_ended(const json_t *job);

const char *severity_name(enum severity severity);
enum severity severity_named(const char *name);
