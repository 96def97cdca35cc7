// `bfarm serve`: brings the service's parts up in order, and takes them down again.
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <uv.h>

#include "common/base/numbers.h"
#include "coordinator/batch/schedule.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/interrupts.h"
#include "coordinator/cli/jobs.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/service/channel.h"
#include "coordinator/service/listener.h"
#include "coordinator/service/tenure.h"
#include "coordinator/text/json.h"

enum {
  MOST_WORKERS = 4096,
  MOST_RUNNERS = 64,
  DEFAULT_RUNNERS = 4,
  DEFAULT_KEPT_JOBS = 1000,
  MEGABYTE = 1 << 20,
};

struct server {
  const char *state;
  const char *socket;
  const char *group;
  const char *launcher;
  uint64_t workers;
  uint64_t runners;
  uint64_t megabytes;
  uint64_t kept_jobs;

  struct arena arena;
  struct interrupts interrupts;
  struct listener listener;
  struct service service;
};

// systemd's protocol for Type=notify is one datagram. A leading '@' marks an abstract address.
static void tell_systemd_ready(const char *path) {
  static const char message[] = "READY=1";
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  size_t length = path ? strlen(path) : 0;
  if (!length || length > sizeof address.sun_path)
    return;
  memcpy(address.sun_path, path, length);
  if (*path == '@')
    address.sun_path[0] = '\0';
  int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0)
    return;
  sendto(descriptor, message, sizeof message - 1, 0, (struct sockaddr *)&address,
         (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
  close(descriptor);
}

static void stop_service(void *context) {
  struct server *server = context;
  struct service *service = &server->service;
  pthread_mutex_lock(&service->lock);
  service->stopping = true;
  for (size_t i = 0; i < service->runner_count; i++)
    runner_cancel(&service->runners[i]);
  announce_change(service);
  pthread_mutex_unlock(&service->lock);
  eventfd_write(server->listener.wake, 1);
}

static bool start_runners(struct server *server, struct error *error) {
  struct service *service = &server->service;
  service->runners = arena_new_array(&server->arena, struct runner, server->runners);
  int status = 0;
  pthread_mutex_lock(&service->lock);
  while (!status && service->runner_count < server->runners) {
    struct runner *runner = &service->runners[service->runner_count];
    runner->service = service;
    status = pthread_create(&runner->thread, NULL, runner_main, runner);
    service->runner_count += !status;
  }
  pthread_mutex_unlock(&service->lock);
  return !status || fail(error, "cannot start a thread: %s", uv_strerror(-status));
}

static bool serve_with_pool(struct server *server, struct error *error) {
  struct service *service = &server->service;
  struct pool_settings settings = {.workers = service->worker_count, .launcher = server->launcher};
  service->pool = pool_start(&settings, error);
  if (!service->pool)
    return false;
  bool started = start_runners(server, error);
  if (started) {
    interrupts_watch(&server->interrupts, stop_service, server);
    fprintf(stderr, "listening at %s\n", printable_text(&server->arena, server->socket));
    tell_systemd_ready(getenv("NOTIFY_SOCKET"));
    listener_run(&server->listener, service);
  }
  stop_service(server);
  for (size_t i = 0; i < service->runner_count; i++)
    pthread_join(service->runners[i].thread, NULL);
  interrupts_unwatch(&server->interrupts);
  pool_stop(service->pool);
  return started;
}

static bool serve_at_socket(struct server *server, struct error *error) {
  struct listener *listener = &server->listener;
  listener->wake = eventfd(0, EFD_CLOEXEC);
  if (listener->wake < 0)
    return fail_errno(error, "cannot make an eventfd");
  listener->socket = channel_listen(server->socket, server->group, error);
  bool served = listener->socket >= 0 && serve_with_pool(server, error);
  if (listener->socket >= 0) {
    unlink(server->socket);
    close(listener->socket);
  }
  close(listener->wake);
  return served;
}

static bool serve_from_state(struct server *server, struct error *error) {
  struct tenure tenure;
  if (!folder_make(server->state, error) ||
      !tenure_begin(path_join(&server->arena, server->state, "lock"), &tenure, error))
    return false;
  struct queue *queue = queue_open(path_join(&server->arena, server->state, "queue.sqlite"),
                                   (json_int_t)server->kept_jobs, error);
  bool served = queue && queue_recover(queue, tenure.predecessor_crashed, error);
  if (served) {
    tenure_watch_for_crashes(&tenure);
    server->service.queue = queue;
    served = serve_at_socket(server, error);
  }
  queue_close(queue);
  tenure_end(&tenure);
  return served;
}

static void prepare_service(struct server *server) {
  struct service *service = &server->service;
  uint64_t memory = server->megabytes ? server->megabytes * MEGABYTE : default_memory_budget();
  service->job_memory = memory / server->runners;
  service->worker_count = (unsigned)server->workers;
  service->start_time = time(NULL);
  pthread_mutex_init(&service->lock, NULL);
  pthread_condattr_t monotonic;
  pthread_condattr_init(&monotonic);
  pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
  pthread_cond_init(&service->jobs_changed, &monotonic);
  pthread_cond_init(&service->log_grew, &monotonic);
  pthread_condattr_destroy(&monotonic);
}

static bool parse_settings(int argc, char **argv, struct server *server, int *status) {
  const struct command_option options[] = {
      {"state", 0, "FOLDER", "Keep the queue here (default: ~/.local/state/bfarm)",
       .text = &server->state},
      {"socket", 0, "PATH", "Listen here (default: FOLDER/" DEFAULT_SOCKET_NAME ")",
       .text = &server->socket},
      {"group", 0, "NAME", "Let this group use the socket too", .text = &server->group},
      {"jobs", 'j', "N", "Use N worker processes (default: one for each processor)",
       .number = &server->workers, .most = MOST_WORKERS},
      {"concurrency", 0, "N", "Run N manifests at a time (default: 4)", .number = &server->runners,
       .most = MOST_RUNNERS},
      {"memory", 0, "MB", "Keep all images in flight within MB megabytes",
       .number = &server->megabytes, .most = UINT32_MAX},
      {"launcher", 0, "COMMAND", "Start each worker through COMMAND, such as srun",
       .text = &server->launcher},
      {"keep", 0, "N", "Remember N ended jobs and their logs (default: 1000)",
       .number = &server->kept_jobs, .most = UINT32_MAX},
      {"metrics-file", 0, "PATH", "Keep Prometheus metrics up to date in this file",
       .text = &server->listener.metrics_file},
  };
  const struct command_syntax syntax = {
      .name = "serve",
      .operands = "",
      .description = "Runs the manifests that `bfarm submit --server` sends, from a queue that "
                     "survives\nrestarts. Whoever may use the socket can run commands as the "
                     "service's user.",
      .options = options,
      .option_count = COUNT_OF(options),
  };
  text_vector operands;
  if (!arguments_parse(&syntax, argc, argv, &operands, status))
    return false;
  if (!server->state)
    server->state = default_service_state(&server->arena);
  if (!server->state || !*server->state) {
    *status = usage_error("serve", "name a folder for the queue with --state");
    return false;
  }
  if (!server->socket)
    server->socket = path_join(&server->arena, server->state, DEFAULT_SOCKET_NAME);
  return true;
}

int serve_main(int argc, char **argv) {
  struct server server = {.workers = uv_available_parallelism(),
                          .runners = DEFAULT_RUNNERS,
                          .kept_jobs = DEFAULT_KEPT_JOBS};
  int status = EXIT_USAGE;
  if (parse_settings(argc, argv, &server, &status)) {
    // A closed pipe or a limit on file size is then an error like any other.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    interrupts_block(&server.interrupts);
    prepare_service(&server);
    struct error error;
    status = serve_from_state(&server, &error) ? EXIT_DONE : EXIT_FAILED;
    if (status)
      terminal_error("%s", error.text);
  }
  arena_release(&server.arena);
  return status;
}
