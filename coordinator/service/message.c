#include "coordinator/service/message.h"

struct bytes message_line(const json_t *message, struct arena *arena) {
  struct buffer line = {.arena = arena};
  buffer_json(&line, message, JSON_COMPACT);
  buffer_append(&line, "\n", 1);
  return buffer_bytes(&line);
}

json_t *message_parse(struct bytes line, size_t size_limit, struct error *error) {
  if (!line.size) {
    error_set(error, "the connection ended without a message");
    return NULL;
  }
  line.size -= line.data[line.size - 1] == '\n';
  if (line.size > size_limit) {
    error_set(error, "a message exceeds the limit of %zu bytes", size_limit);
    return NULL;
  }
  json_error_t fault;
  json_t *message = json_loadb((const char *)line.data, line.size, 0, &fault);
  if (json_is_object(message))
    return message;
  error_set(error, "a message is not a JSON object: %s", message ? "an array" : fault.text);
  json_decref(message);
  return NULL;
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
