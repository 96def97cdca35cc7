#include "coordinator/cli/remote_print.h"

#include <time.h>

#include "coordinator/service/message.h"
#include "coordinator/text/json.h"

void print_json_line(const json_t *value) {
  json_print(value, JSON_COMPACT | JSON_ENCODE_ANY);
}

static const char *shown_member(struct arena *arena, const json_t *object, const char *key) {
  const char *text = member_text(object, key);
  return printable_text(arena, text ? text : "");
}

static const char *shown_time(struct arena *arena, json_int_t seconds) {
  char text[sizeof "1970-01-01 00:00:00"] = "";
  struct tm parts;
  if (localtime_r(&(time_t){seconds}, &parts))
    strftime(text, sizeof text, "%F %T", &parts);
  return arena_text(arena, text);
}

// How far a job has come, or how long it took.
static const char *shown_progress(struct arena *arena, const json_t *job) {
  const json_t *progress = json_object_get(job, "progress");
  if (progress)
    return arena_format(arena, "%s %lld/%lld", shown_member(arena, progress, "step"),
                        member_number(progress, "done"), member_number(progress, "total"));
  if (job_has_ended(job) && member_number(job, "started"))
    return arena_format(arena, "took %lld s",
                        member_number(job, "finished") - member_number(job, "started"));
  return "-";
}

static void print_table_row(struct arena *arena, const json_t *job) {
  printf("%5lld  %-9s  %-19s  %-22s  %s\n", member_number(job, "id"),
         shown_member(arena, job, "state"), shown_time(arena, member_number(job, "submitted")),
         shown_progress(arena, job), shown_member(arena, job, "manifest"));
}

void print_job_table(const json_t *jobs) {
  struct arena arena = {0};
  printf("%5s  %-9s  %-19s  %-22s  %s\n", "JOB", "STATE", "SUBMITTED", "PROGRESS", "MANIFEST");
  if (json_is_object(jobs))
    print_table_row(&arena, jobs);
  for (size_t i = 0; i < json_array_size(jobs); i++)
    print_table_row(&arena, json_array_get(jobs, i));
  arena_release(&arena);
}

void print_job_state(const json_t *job) {
  struct arena arena = {0};
  printf("job %lld: %s\n", member_number(job, "id"), shown_member(&arena, job, "state"));
  arena_release(&arena);
}

void print_log_line(const json_t *line) {
  struct arena arena = {0};
  enum severity severity = severity_named(member_text(line, "severity"));
  const char *label =
      severity >= SEVERITY_WARNING ? arena_format(&arena, "%s: ", severity_name(severity)) : "";
  printf("%s  %s%s\n", shown_time(&arena, member_number(line, "time")), label,
         shown_member(&arena, line, "text"));
  arena_release(&arena);
}
