#include "coordinator/trial/sandbox.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/kernel.h"
#include "coordinator/files/folder.h"
#include "coordinator/trial/obstacle.h"
#include "coordinator/trial/supervisor.h"

enum {
  POLL_MILLISECONDS = 100,
};

static bool is_replaced(const char *variable, const text_vector *replacements) {
  vector_each (replacement, replacements)
    if (!strncmp(variable, *replacement, strcspn(*replacement, "=") + 1))
      return true;
  return false;
}

static char *const *make_environment(const struct sandbox *sandbox, struct arena *arena) {
  text_vector added = sandbox->variables;
  text_vector variables = {0};
  for (char **variable = environ; !sandbox->has_own_environment && *variable; variable++)
    if (!is_replaced(*variable, &added))
      vector_push(arena, &variables, *variable);
  for (size_t i = 0; i < added.count; i++)
    if (!is_replaced(added.items[i], &(text_vector){added.items + i + 1, added.count - i - 1, 0}))
      vector_push(arena, &variables, added.items[i]);
  vector_push(arena, &variables, NULL);
  return (char *const *)variables.items;
}

static bool has_own_root(const struct sandbox *sandbox) {
  return sandbox->diversion ? sandbox->diversion->collage.root[1] : sandbox->new_root != NULL;
}

static bool explain_refusal(const struct supervisor_message *message, struct error *error) {
  struct obstacle obstacle = obstacle_find((enum refused_step)message->index, message->value);
  return fail(error, "cannot make a mount namespace (%s); %s", strerror(message->value),
              obstacle_remedy(&obstacle));
}

static bool explain_mount(const struct binding *binding, struct error *error) {
  if (binding->kind != BIND_OVERLAY)
    return fail_errno(error, "cannot mount over %s", binding->target);
  return fail(
      error,
      "cannot mount an overlay on %s (%s); that takes the module overlay, and root or Linux 5.11",
      binding->target, strerror(errno));
}

static bool explain(const struct sandbox *sandbox, const struct supervisor_message *message,
                    struct error *error) {
  errno = message->value;
  switch (message->event) {
  case EVENT_NO_NAMESPACE:
    return explain_refusal(message, error);
  case EVENT_NO_MOUNT:
    return explain_mount(&sandbox->bindings.items[message->index], error);
  case EVENT_NO_TRACER:
    return fail(error, "commands need mounts or ptrace, but bfarm may not trace them, and %s",
                sandbox->obstacle);
  case EVENT_NO_LOG:
    return fail_errno(error, "cannot write %s", sandbox->logs.items[message->index]);
  case EVENT_NO_FOLDER:
    return fail_errno(error, "cannot enter %s", sandbox->folder);
  case EVENT_NO_ACCOUNT:
    return fail_errno(error, "cannot become the image's user");
  case EVENT_NO_SHELL:
    return fail_errno(error, "cannot run /bin/sh%s",
                      has_own_root(sandbox) ? " inside \"root\"" : "");
  default:
    return fail_errno(error, "cannot start a command");
  }
}

static bool is_news(enum supervisor_event event) {
  return event == EVENT_READY || event == EVENT_USE || event == EVENT_BLIND_SPOT ||
         event == EVENT_DEBUGGER;
}

static bool follow(const struct sandbox *sandbox, int channel, struct sandbox_result *result,
                   struct error *error) {
  for (bool is_ready = false;
       !is_ready || result->passed < sandbox->commands.count || sandbox->is_timed;) {
    if (sandbox->poll && !sandbox->poll(sandbox->context, result->passed))
      return fail(error, "cancelled");
    if (poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, POLL_MILLISECONDS) <= 0)
      continue;
    struct supervisor_message message;
    struct path_use use;
    struct iovec pieces[] = {{&message, sizeof message}, {&use, sizeof use}};
    if (TEMP_FAILURE_RETRY(readv(channel, pieces, 2)) < (ssize_t)sizeof message)
      return fail(error, "the process that supervises the commands was killed");
    if (message.event == EVENT_CPU_TIME) {
      result->cpu_time = message.cpu_time;
      break;
    }
    if (message.event == EVENT_USE)
      sandbox->note_use(sandbox->context, &use);
    result->has_blind_spot |= message.event == EVENT_BLIND_SPOT;
    result->met_debugger |= message.event == EVENT_DEBUGGER;
    is_ready |= message.event == EVENT_READY;
    if (result->met_debugger && !sandbox->diversion)
      break;
    if (is_news(message.event))
      continue;
    if (message.event != EVENT_ENDED && message.event != EVENT_TIMED_OUT)
      return explain(sandbox, &message, error);
    result->wait_status = message.value;
    result->timed_out = message.event == EVENT_TIMED_OUT;
    if (result->wait_status || result->timed_out)
      break;
    result->passed++;
  }
  return true;
}

static bool supervise_commands(const struct sandbox *sandbox, struct sandbox_result *result,
                               struct error *error) {
  int channel[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel))
    return fail_errno(error, "cannot start a command");
  struct arena arena = {0};
  const struct account *account = sandbox->account;
  struct supervision supervision = {
      .sandbox = sandbox,
      .environment = make_environment(sandbox, &arena),
      .user_map = arena_format(&arena, "%u %u 1", account ? account->user : geteuid(), geteuid()),
      .group_map = arena_format(&arena, "%u %u 1", account ? account->group : getegid(), getegid()),
      .channel = channel[1],
  };
  pid_t supervisor = fork_bare();
  if (!supervisor)
    supervise(supervision);
  bool ran = supervisor > 0 || fail_errno(error, "cannot start a command");
  close(channel[1]);
  ran = ran && follow(sandbox, channel[0], result, error);
  close(channel[0]);
  if (supervisor > 0)
    TEMP_FAILURE_RETRY(waitpid(supervisor, NULL, 0));
  arena_release(&arena);
  return ran;
}

bool sandbox_run(const struct sandbox *sandbox, struct sandbox_result *result,
                 struct error *error) {
  *result = (struct sandbox_result){0};
  if (!sandbox->diversion)
    return supervise_commands(sandbox, result, error);
  if (mkdir(sandbox->scratch, S_IRWXU) || chmod(sandbox->scratch, S_IRWXU | S_IXGRP | S_IXOTH))
    return fail_errno(error, "cannot make the folder %s", sandbox->scratch);
  bool ran = supervise_commands(sandbox, result, error);
  folder_remove(sandbox->scratch);
  if (ran && result->met_debugger && result->passed < sandbox->commands.count)
    return fail(error, "a command that uses ptrace failed, for bfarm traces it already, as it %s",
                sandbox->obstacle);
  return ran;
}

bool sandbox_try(const struct sandbox *sandbox, struct error *error) {
  struct sandbox_result result;
  return sandbox_run(sandbox, &result, error);
}
