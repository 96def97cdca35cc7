// The commands that talk to a service. With --json each prints the service's own objects.
#include <errno.h>
#include <stdlib.h>

#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/remote_print.h"
#include "coordinator/cli/submit.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/service/client.h"
#include "coordinator/service/message.h"

struct talk {
  struct arena arena;
  struct client client;
  json_int_t id; // Of the job; 0 if none is named.
  bool json;
  bool follow;
  bool quiet;
  // The last reply and the job in it. Both are NULL after a failure.
  json_t *reply;
  const json_t *job;
};

// Releases `members`.
static bool ask(struct talk *talk, const char *command, json_t *members) {
  bool is_about_job = talk->id || !strcmp(command, "submit");
  json_decref(talk->reply);
  talk->reply = client_ask(&talk->client, command, members);
  talk->job = json_object_get(talk->reply, "job");
  if (!talk->reply || talk->job || !is_about_job)
    return talk->reply;
  json_decref(talk->reply);
  talk->reply = NULL;
  return fail(&talk->client.error, "the reply from %s lacks the job", talk->client.server);
}

static bool ask_about_job(struct talk *talk, const char *command) {
  return ask(talk, command, json_pack("{sI}", "job", talk->id));
}

// Ends the talk. Returns `status`, unless the last request has failed.
static int conclude(struct talk *talk, int status) {
  if (!talk->reply) {
    terminal_error("%s", talk->client.error.text);
    status = talk->client.is_at_fault ? EXIT_USAGE : EXIT_NO_SERVICE;
  }
  json_decref(talk->reply);
  arena_release(&talk->arena);
  return status;
}

// Waits for the job's end and prints it. Returns the job's exit status.
static int await_end(struct talk *talk) {
  while (talk->job && !job_has_ended(talk->job))
    ask_about_job(talk, "wait");
  if (talk->job && talk->json)
    print_json_line(talk->job);
  else if (talk->job && !talk->quiet)
    print_job_state(talk->job);
  return (int)member_number(talk->job, "exit_status");
}

// As a batch of this process's own would show it.
static void print_live_line(const struct talk *talk, const json_t *line) {
  struct terminal terminal = {.quiet = talk->quiet || talk->json};
  struct observer observer = terminal_observer(&terminal);
  const char *text = member_text(line, "text");
  observer.line(observer.context, severity_named(member_text(line, "severity")), text ? text : "");
}

static void read_log(struct talk *talk, bool is_live) {
  json_int_t after = 0;
  size_t count = 0;
  do {
    ask(talk, "logs", json_pack("{sIsIsb}", "job", talk->id, "after", after, "wait", talk->follow));
    const json_t *lines = json_object_get(talk->reply, "lines");
    count = json_array_size(lines);
    for (size_t i = 0; i < count; i++) {
      const json_t *line = json_array_get(lines, i);
      if (is_live)
        print_live_line(talk, line);
      else
        (talk->json ? print_json_line : print_log_line)(line);
      after = member_number(line, "number");
    }
    fflush(stdout);
  } while (talk->job && (count || (talk->follow && !job_has_ended(talk->job))));
}

static bool parse_job(const char *text, json_int_t *id) {
  char *end = NULL;
  errno = 0;
  *id = strtoll(text, &end, 10);
  return !errno && !*end && *id > 0;
}

static const char *default_server(struct arena *arena) {
  const char *named = getenv("BFARM_SERVER");
  return named && *named ? named : default_socket(arena);
}

// For `syntax.option_count`: how many of the options below a command has.
enum {
  SERVER_OPTION = 1,
  SERVER_AND_JSON_OPTIONS = 2,
  ALL_OPTIONS = 3,
};

// Reads the command line and has `act` do the rest, which returns the exit status.
static int converse(struct command_syntax syntax, int (*act)(struct talk *talk), int argc,
                    char **argv) {
  struct talk talk = {0};
  const struct command_option options[] = {
      {"server", 0, "SOCKET", "The service (default: $BFARM_SERVER, or where `serve` listens)",
       .text = &talk.client.server},
      {"json", 0, NULL, "Print JSON, one object a line", .flag = &talk.json},
      {"follow", 'f', NULL, "Go on until the job ends", .flag = &talk.follow},
  };
  syntax.options = options;
  text_vector operands;
  int status = EXIT_USAGE;
  if (!arguments_parse(&syntax, argc, argv, &operands, &status))
    return status;
  if (operands.count && !parse_job(operands.items[0], &talk.id))
    return usage_error(syntax.name, "\"%s\" is not a job's number", operands.items[0]);
  if (!talk.client.server)
    talk.client.server = default_server(&talk.arena);
  if (!talk.client.server)
    return usage_error(syntax.name, "name the service's socket with --server");
  return conclude(&talk, act(&talk));
}

static struct command_syntax about_one_job(const char *name, const char *description) {
  return (struct command_syntax){name, "JOB", description, NULL, SERVER_AND_JSON_OPTIONS, 1, 1};
}

static int show_status(struct talk *talk) {
  if (!(talk->id ? ask_about_job(talk, "status") : ask(talk, "status", json_object())))
    return EXIT_FAILED;
  if (talk->json)
    print_json_line(talk->id ? talk->job : talk->reply);
  else
    print_job_table(talk->id ? talk->job : json_object_get(talk->reply, "jobs"));
  return EXIT_DONE;
}

int status_main(int argc, char **argv) {
  struct command_syntax syntax = about_one_job("status", "Lists a service's jobs, or one of them.");
  syntax.operands = "[JOB]";
  syntax.fewest_operands = 0;
  return converse(syntax, show_status, argc, argv);
}

static int wait_for_job(struct talk *talk) {
  ask_about_job(talk, "wait");
  return await_end(talk);
}

int wait_main(int argc, char **argv) {
  struct command_syntax syntax = about_one_job(
      "wait", "Waits for a job to end, through restarts of the service, and exits as\n"
              "`bfarm submit` would have: 1 for a cancelled job, 3 if there is no service.");
  return converse(syntax, wait_for_job, argc, argv);
}

static int show_log(struct talk *talk) {
  read_log(talk, false);
  return EXIT_DONE;
}

int logs_main(int argc, char **argv) {
  struct command_syntax syntax = about_one_job("logs", "Prints what a job has said so far.");
  syntax.option_count = ALL_OPTIONS;
  return converse(syntax, show_log, argc, argv);
}

static int cancel_job(struct talk *talk) {
  ask_about_job(talk, "cancel");
  await_end(talk);
  const char *state = member_text(talk->job, "state");
  return state && !strcmp(state, "cancelled") ? EXIT_DONE : EXIT_FAILED;
}

int cancel_main(int argc, char **argv) {
  struct command_syntax syntax = about_one_job(
      "cancel", "Stops a job, and waits until it has stopped. Outputs that it has published stay.\n"
                "Exits with 1 if the job came to its own end first.");
  return converse(syntax, cancel_job, argc, argv);
}

static int show_metrics(struct talk *talk) {
  if (ask(talk, "metrics", json_object()) && member_text(talk->reply, "text"))
    fputs(member_text(talk->reply, "text"), stdout);
  return EXIT_DONE;
}

int metrics_main(int argc, char **argv) {
  const struct command_syntax syntax = {
      .name = "metrics",
      .operands = "",
      .description = "Prints a service's metrics in Prometheus's text format.",
      .option_count = SERVER_OPTION,
  };
  return converse(syntax, show_metrics, argc, argv);
}

static bool send_submission(struct talk *talk, const struct submit_options *asked) {
  // This fails for a path that is NULL, or not UTF-8.
  json_t *members = json_pack("{sssssb}", "manifest", path_absolute(&talk->arena, asked->manifest),
                              "token", unique_name(&talk->arena, ""), "retrain", asked->retrain);
  if (members)
    return ask(talk, "submit", members);
  talk->client.is_at_fault = true;
  return fail(&talk->client.error, "%s: a service needs a manifest whose whole path is UTF-8",
              asked->manifest);
}

int submit_to_server(const struct submit_options *asked) {
  struct talk talk = {
      .client.server = asked->server, .json = asked->json, .quiet = asked->quiet, .follow = true};
  if (!send_submission(&talk, asked))
    return conclude(&talk, EXIT_FAILED);
  talk.id = member_number(talk.job, "id");
  if (asked->detach) {
    print_json_line(talk.json ? talk.job : json_object_get(talk.job, "id"));
    return conclude(&talk, EXIT_DONE);
  }
  if (!talk.json && !talk.quiet)
    printf("job %lld: accepted; it goes on even if this command is interrupted\n", talk.id);
  fflush(stdout);
  read_log(&talk, true);
  return conclude(&talk, await_end(&talk));
}
