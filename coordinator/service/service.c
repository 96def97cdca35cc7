// Brings the service's parts up in order, runs the loop, and takes them down again.
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/service/socket.h"
#include "coordinator/service/state.h"
#include "coordinator/service/tenure.h"

static void on_news(uv_async_t *news) {
  listener_review(news->loop->data);
}

static void on_jobs_changed(uv_async_t *jobs_changed) {
  runners_tend(jobs_changed->loop->data);
}

// A second signal ends the process at once: each loses its handler as it is delivered.
static void on_signal(uv_signal_t *handle, int number) {
  struct service *service = handle->loop->data;
  if (service->stopping)
    raise(number);
  service->stopping = true;
  uv_async_send(&service->jobs_changed);
}

static void stop_on_signal(struct service *service, int number) {
  struct sigaction action;
  // One that is ignored, as under nohup, stays so.
  if (number != SIGTERM && !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
    return;
  uv_signal_t *handle = arena_new(&service->arena, uv_signal_t);
  uv_signal_init(&service->loop, handle);
  uv_signal_start_oneshot(handle, on_signal, number);
  // A parent may have left it blocked.
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  pthread_sigmask(SIG_UNBLOCK, &only, NULL);
}

static void run_loop(struct service *service) {
  runners_create(service);
  uv_async_send(&service->jobs_changed);
  if (service->settings->metrics_file)
    metrics_keep_file(service);
  service->settings->note("listening at %s", service->settings->socket);
  socket_tell_systemd_ready();
  while (!service->stopping || runners_are_busy(service) || listener_is_busy(service))
    uv_run(&service->loop, UV_RUN_ONCE);
}

static bool serve_from_state(struct service *service, struct error *error) {
  const struct service_settings *settings = service->settings;
  struct tenure tenure;
  if (!folder_make(settings->state, error) ||
      !tenure_begin(path_join(&service->arena, settings->state, "lock"), &tenure, error))
    return false;
  service->queue = queue_open(path_join(&service->arena, settings->state, "queue.sqlite"),
                              (json_int_t)settings->kept_jobs, &service->arena, error);
  bool served = service->queue && queue_recover(service->queue, tenure.predecessor_crashed, error);
  if (served) {
    tenure_watch_for_crashes(&tenure);
    served = listener_start(service, error);
  }
  if (served) {
    run_loop(service);
    unlink(settings->socket);
  }
  queue_close(service->queue);
  tenure_end(&tenure);
  return served;
}

// The handles that are left by now all live in the service or its arena.
static void close_handle(uv_handle_t *handle, void *unused) {
  (void)unused;
  uv_close(handle, NULL);
}

static bool serve_with_loop(struct service *service, struct error *error) {
  int status = uv_loop_init(&service->loop);
  if (status)
    return fail(error, "cannot start an event loop: %s", uv_strerror(status));
  service->loop.data = service;
  // No kind of handle that the service uses can fail to start once the loop exists.
  uv_async_init(&service->loop, &service->jobs_changed, on_jobs_changed);
  uv_async_init(&service->loop, &service->news, on_news);
  stop_on_signal(service, SIGTERM);
  stop_on_signal(service, SIGINT);
  stop_on_signal(service, SIGHUP);

  bool served = serve_from_state(service, error);

  uv_walk(&service->loop, close_handle, NULL);
  uv_run(&service->loop, UV_RUN_DEFAULT);
  if (uv_loop_close(&service->loop))
    abort(); // A handle or a request was left open.
  return served;
}

bool service_run(const struct service_settings *settings, struct error *error) {
  struct service service = {.settings = settings, .start_time = time(NULL)};
  // The pool comes first, since it knows how to start a process's first loop without an abort.
  service.pool = pool_start(&settings->pool, error);
  if (!service.pool)
    return false;
  bool served = serve_with_loop(&service, error);
  pool_stop(service.pool);
  arena_release(&service.arena);
  return served;
}
