// The commands that talk to a service. With --json each prints the service's own objects.
#include "coordinator/cli/jobs.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/service/channel.h"
#include "coordinator/service/client.h"
#include "coordinator/text/json.h"

struct command {
  struct client client;
  json_int_t job; // 0 if none is named.
  bool json;
  bool follow;
  bool quiet;
};

static void print_json(const json_t *value) {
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

static void print_table_heading(void) {
  printf("%5s  %-9s  %-19s  %-22s  %s\n", "JOB", "STATE", "SUBMITTED", "PROGRESS", "MANIFEST");
}

static void print_table_row(struct arena *arena, const json_t *job) {
  printf("%5lld  %-9s  %-19s  %-22s  %s\n", member_number(job, "id"),
         shown_member(arena, job, "state"), shown_time(arena, member_number(job, "submitted")),
         shown_progress(arena, job), shown_member(arena, job, "manifest"));
}

static void print_outcome(struct command *command, const json_t *job) {
  if (command->json)
    print_json(job);
  else if (!command->quiet)
    printf("job %lld: %s\n", command->job, shown_member(&command->client.arena, job, "state"));
}

static int exit_status_of(const json_t *job) {
  return (int)member_number(job, "exit_status");
}

// Releases the reply. The caller owns the job; NULL passes through.
static json_t *job_from(json_t *reply) {
  json_t *job = json_incref(json_object_get(reply, "job"));
  json_decref(reply);
  return job;
}

static json_t *ask_about_job(struct command *command, const char *name) {
  return job_from(client_ask(&command->client, name, json_pack("{sI}", "job", command->job)));
}

static json_t *await_end(struct command *command, json_t *job) {
  while (job && !job_has_ended(job)) {
    json_decref(job);
    job = ask_about_job(command, "wait");
  }
  return job;
}

typedef void line_printer(struct command *command, const json_t *line);

// Returns the job as it was after the last line.
static json_t *read_log(struct command *command, line_printer *print_line) {
  for (json_int_t after = 0;;) {
    json_t *reply = client_ask(
        &command->client, "logs",
        json_pack("{sIsIsb}", "job", command->job, "after", after, "wait", command->follow));
    const json_t *lines = json_object_get(reply, "lines");
    size_t count = json_array_size(lines);
    for (size_t i = 0; i < count; i++) {
      print_line(command, json_array_get(lines, i));
      after = member_number(json_array_get(lines, i), "number");
    }
    fflush(stdout);
    json_t *job = job_from(reply);
    if (!job || (!count && (!command->follow || job_has_ended(job))))
      return job;
    json_decref(job);
  }
}

static void print_log_line(struct command *command, const json_t *line) {
  struct arena arena = {0};
  enum severity severity = severity_named(member_text(line, "severity"));
  const char *label =
      severity >= SEVERITY_WARNING ? arena_format(&arena, "%s: ", severity_name(severity)) : "";
  if (command->json)
    print_json(line);
  else
    printf("%s  %s%s\n", shown_time(&arena, member_number(line, "time")), label,
           shown_member(&arena, line, "text"));
  arena_release(&arena);
}

// As a batch of this process's own would show it.
static void print_live_line(struct command *command, const json_t *line) {
  struct terminal terminal = {.quiet = command->quiet || command->json};
  struct observer observer = terminal_observer(&terminal);
  const char *text = member_text(line, "text");
  observer.line(observer.context, severity_named(member_text(line, "severity")), text ? text : "");
}

// Releases the command and `answer`, whose absence means that the client has failed.
static int conclude(struct command *command, json_t *answer, int status) {
  if (!answer)
    status = command->client.status ? command->client.status : EXIT_NO_SERVICE;
  json_decref(answer);
  arena_release(&command->client.arena);
  return status;
}

static bool parse_job(const char *text, json_int_t *job) {
  char *end = NULL;
  errno = 0;
  *job = strtoll(text, &end, 10);
  return !errno && !*end && *job > 0;
}

// `syntax.option_count` says how many of the options below the command has.
static bool parse_command(struct command_syntax syntax, int argc, char **argv,
                          struct command *command, int *status) {
  const struct command_option options[] = {
      {"server", 0, "SOCKET", "The service (default: $BFARM_SERVER, or where `serve` listens)",
       .text = &command->client.server},
      {"json", 0, NULL, "Print JSON, one object a line", .flag = &command->json},
      {"follow", 'f', NULL, "Go on until the job ends", .flag = &command->follow},
  };
  syntax.options = options;
  text_vector operands;
  if (!arguments_parse(&syntax, argc, argv, &operands, status))
    return false;
  if (!operands.count || parse_job(operands.items[0], &command->job))
    return true;
  *status = usage_error(syntax.name, "\"%s\" is not a job's number", operands.items[0]);
  return false;
}

enum {
  SERVER_OPTION = 1,
  SERVER_AND_JSON_OPTIONS = 2,
  ALL_OPTIONS = 3,
};

static struct command_syntax about_one_job(const char *name, const char *description) {
  return (struct command_syntax){.name = name,
                                 .operands = "JOB",
                                 .description = description,
                                 .option_count = SERVER_AND_JSON_OPTIONS,
                                 .fewest_operands = 1,
                                 .most_operands = 1};
}

int status_main(int argc, char **argv) {
  struct command_syntax syntax = about_one_job("status", "Lists a service's jobs, or one of them.");
  syntax.operands = "[JOB]";
  syntax.fewest_operands = 0;
  struct command command = {0};
  int status = EXIT_USAGE;
  if (!parse_command(syntax, argc, argv, &command, &status))
    return status;
  json_t *answer = command.job ? ask_about_job(&command, "status")
                               : client_ask(&command.client, "status", json_object());
  if (answer && command.json) {
    print_json(answer);
  } else if (answer) {
    print_table_heading();
    const json_t *jobs = json_object_get(answer, "jobs");
    for (size_t i = 0; i < (command.job ? 1 : json_array_size(jobs)); i++)
      print_table_row(&command.client.arena, command.job ? answer : json_array_get(jobs, i));
  }
  return conclude(&command, answer, EXIT_DONE);
}

int wait_main(int argc, char **argv) {
  struct command_syntax syntax = about_one_job(
      "wait", "Waits for a job to end, through restarts of the service, and exits as\n"
              "`bfarm submit` would have: 1 for a cancelled job, 3 if there is no service.");
  struct command command = {0};
  int status = EXIT_USAGE;
  if (!parse_command(syntax, argc, argv, &command, &status))
    return status;
  json_t *job = await_end(&command, ask_about_job(&command, "wait"));
  if (job)
    print_outcome(&command, job);
  return conclude(&command, job, exit_status_of(job));
}

int logs_main(int argc, char **argv) {
  struct command_syntax syntax = about_one_job("logs", "Prints what a job has said so far.");
  syntax.option_count = ALL_OPTIONS;
  struct command command = {0};
  int status = EXIT_USAGE;
  if (!parse_command(syntax, argc, argv, &command, &status))
    return status;
  return conclude(&command, read_log(&command, print_log_line), EXIT_DONE);
}

int cancel_main(int argc, char **argv) {
  struct command_syntax syntax = about_one_job(
      "cancel", "Stops a job, and waits until it has stopped. Outputs that it has published stay.\n"
                "Exits with 1 if the job came to its own end first.");
  struct command command = {0};
  int status = EXIT_USAGE;
  if (!parse_command(syntax, argc, argv, &command, &status))
    return status;
  json_t *job = await_end(&command, ask_about_job(&command, "cancel"));
  if (job)
    print_outcome(&command, job);
  bool cancelled = !strcmp(shown_member(&command.client.arena, job, "state"), "cancelled");
  return conclude(&command, job, cancelled ? EXIT_DONE : EXIT_FAILED);
}

int metrics_main(int argc, char **argv) {
  const struct command_syntax syntax = {
      .name = "metrics",
      .operands = "",
      .description = "Prints a service's metrics in Prometheus's text format.",
      .option_count = SERVER_OPTION,
  };
  struct command command = {0};
  int status = EXIT_USAGE;
  if (!parse_command(syntax, argc, argv, &command, &status))
    return status;
  json_t *reply = client_ask(&command.client, "metrics", json_object());
  if (member_text(reply, "text"))
    fputs(member_text(reply, "text"), stdout);
  return conclude(&command, reply, EXIT_DONE);
}

static json_t *send_submission(struct client *client, const struct remote_submission *submission) {
  char current[PATH_MAX] = "";
  json_t *members = NULL;
  if (*submission->manifest == '/' || getcwd(current, sizeof current))
    members =
        json_pack("{sssssb}", "manifest", path_join(&client->arena, current, submission->manifest),
                  "token", unique_name(&client->arena, ""), "retrain", submission->retrain);
  if (members)
    return job_from(client_ask(client, "submit", members));
  terminal_error("%s: a service needs a manifest whose whole path is UTF-8", submission->manifest);
  client->status = EXIT_USAGE;
  return NULL;
}

int submit_to_server(const struct remote_submission *submission) {
  struct command command = {.client = {.server = submission->server},
                            .json = submission->json,
                            .quiet = submission->quiet,
                            .follow = true};
  json_t *job = send_submission(&command.client, submission);
  if (!job)
    return conclude(&command, NULL, EXIT_FAILED);
  command.job = member_number(job, "id");
  if (submission->detach) {
    print_json(command.json ? job : json_object_get(job, "id"));
    return conclude(&command, job, EXIT_DONE);
  }
  if (!command.json && !command.quiet)
    printf("job %lld: accepted; it goes on even if this command is interrupted\n", command.job);
  fflush(stdout);
  json_decref(job);
  job = read_log(&command, print_live_line);
  if (job)
    print_outcome(&command, job);
  return conclude(&command, job, exit_status_of(job));
}
