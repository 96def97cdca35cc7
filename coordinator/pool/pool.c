// The pool's life, its clients, and the choice of which shard goes to which worker.
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "common/base/self.h"
#include "coordinator/pool/state.h"

enum {
  DEFAULT_SILENCE_LIMIT = 20 * 1000,
  DEFAULT_SHARD_LIMIT = 120 * 1000,
  // A round trip through srun takes tens of milliseconds, as long as several shards do.
  LOCAL_DEPTH = 2,
  LAUNCHED_DEPTH = 6,
  // The pause after a failed start doubles, so work fails after about three seconds of them.
  FAILED_START_LIMIT = 7,
  LONGEST_PAUSE_SHIFT = 9,
  LOOP_DESCRIPTORS = 8,
};

size_t count_workers(const struct pool *pool, enum worker_state state) {
  size_t count = 0;
  const struct worker *worker = NULL;
  TAILQ_FOREACH (worker, &pool->workers, link)
    count += worker->state == state;
  return count;
}

static size_t count_waiting(const struct pool *pool) {
  size_t count = 0;
  const struct pool_client *client = NULL;
  TAILQ_FOREACH (client, &pool->clients, link)
    count += client->waiting;
  return count;
}

void finish_shard(struct shard *shard, enum outcome outcome, const char *trouble) {
  struct assignment *assignment = shard->assignment;
  if (!assignment) {
    shard_free(shard);
    return;
  }
  shard->outcome = outcome;
  shard->trouble = trouble ? arena_text(&shard->arena, trouble) : NULL;
  assignment->client->in_flight--;
  TAILQ_INSERT_TAIL(&assignment->finished, shard, link);
  pthread_cond_signal(&assignment->changed);
}

void requeue_shard(struct shard *shard) {
  struct assignment *assignment = shard->assignment;
  if (!assignment) {
    shard_free(shard);
    return;
  }
  assignment->resent++;
  assignment->client->in_flight--;
  assignment->client->waiting++;
  TAILQ_INSERT_HEAD(&assignment->waiting, shard, link);
}

// The client with the fewest shards in flight; of equals, the one that has waited longest.
static struct pool_client *neediest_client(const struct pool *pool) {
  struct pool_client *best = NULL;
  struct pool_client *client = NULL;
  TAILQ_FOREACH (client, &pool->clients, link)
    if (client->waiting && (!best || client->in_flight < best->in_flight))
      best = client;
  return best;
}

// A worker stays with the image that it has open. Otherwise the oldest assignment goes first, so
// that images finish, and free their memory, one after another.
static struct assignment *choose_assignment(const struct pool_client *client,
                                            uint64_t last_assignment) {
  struct assignment *best = NULL;
  struct assignment *assignment = NULL;
  TAILQ_FOREACH (assignment, &client->assignments, link)
    if (!TAILQ_EMPTY(&assignment->waiting) && (!best || assignment->serial == last_assignment))
      best = assignment;
  return best;
}

static struct shard *take_shard(struct pool *pool, uint64_t last_assignment) {
  struct pool_client *client = neediest_client(pool);
  struct assignment *assignment = client ? choose_assignment(client, last_assignment) : NULL;
  if (!assignment)
    return NULL;
  struct shard *shard = TAILQ_FIRST(&assignment->waiting);
  TAILQ_REMOVE(&assignment->waiting, shard, link);
  client->waiting--;
  client->in_flight++;
  TAILQ_REMOVE(&pool->clients, client, link);
  TAILQ_INSERT_TAIL(&pool->clients, client, link);
  return shard;
}

void note_failed_start(struct pool *pool, const char *trouble) {
  // Workers that were started together and fail together count once.
  if (!pool->pause_ticks)
    pool->pause_ticks = 1U << min_u64(pool->failed_starts++, LONGEST_PAUSE_SHIFT);
  if (pool->failed_starts < FAILED_START_LIMIT || count_workers(pool, WORKER_READY) ||
      count_workers(pool, WORKER_STARTING))
    return;
  // Later work gets one more attempt each, without delay.
  pool->pause_ticks = 0;
  for (struct shard *shard = take_shard(pool, 0); shard; shard = take_shard(pool, 0))
    finish_shard(shard, OUTCOME_NO_WORKERS, trouble);
}

static struct worker *least_busy_worker(const struct pool *pool) {
  struct worker *best = NULL;
  struct worker *worker = NULL;
  TAILQ_FOREACH (worker, &pool->workers, link)
    if (worker->state == WORKER_READY && (!best || worker->shard_count < best->shard_count))
      best = worker;
  return best;
}

// Gives shards to workers that hold fewer than `depth`, while more than `reserve` are waiting.
static void deal_shards(struct pool *pool, size_t depth, size_t reserve) {
  while (count_waiting(pool) > reserve) {
    struct worker *worker = least_busy_worker(pool);
    if (!worker || worker->shard_count >= depth)
      return;
    worker_send(worker, take_shard(pool, worker->last_assignment));
  }
}

static void start_workers(struct pool *pool) {
  for (;;) {
    size_t starting = count_workers(pool, WORKER_STARTING);
    if (pool->pause_ticks || starting >= count_waiting(pool) ||
        starting + count_workers(pool, WORKER_READY) >= pool->settings.workers)
      return;
    worker_start(pool);
  }
}

static void on_tick(uv_timer_t *timer) {
  struct pool *pool = timer->data;
  pthread_mutex_lock(&pool->lock);
  pool->pause_ticks -= pool->pause_ticks > 0;
  struct worker *worker = NULL;
  TAILQ_FOREACH (worker, &pool->workers, link)
    worker_tick(worker);
  schedule_and_unlock(pool);
}

static void wind_down(struct pool *pool) {
  struct worker *worker = NULL;
  TAILQ_FOREACH (worker, &pool->workers, link)
    if (worker->state != WORKER_ENDING)
      worker_dismiss(worker);
  if (TAILQ_EMPTY(&pool->workers) && !uv_is_closing((uv_handle_t *)&pool->wake)) {
    uv_close((uv_handle_t *)&pool->wake, NULL);
    uv_close((uv_handle_t *)&pool->timer, NULL);
  }
}

static void schedule(struct pool *pool) {
  deal_shards(pool, 1, 0);
  start_workers(pool);
  // The last few shards are kept for whichever workers become free first.
  size_t workers = count_workers(pool, WORKER_READY) + count_workers(pool, WORKER_STARTING);
  deal_shards(pool, pool->depth, workers ? workers - 1 : 0);

  if (TAILQ_EMPTY(&pool->workers) && !pool->pause_ticks)
    uv_timer_stop(&pool->timer);
  else if (!uv_is_active((uv_handle_t *)&pool->timer))
    uv_timer_start(&pool->timer, on_tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
}

void schedule_and_unlock(struct pool *pool) {
  if (pool->stopping)
    wind_down(pool);
  else
    schedule(pool);
  pthread_mutex_unlock(&pool->lock);
}

static void on_wake(uv_async_t *wake) {
  struct pool *pool = wake->data;
  pthread_mutex_lock(&pool->lock);
  schedule_and_unlock(pool);
}

static void *run_loop(void *context) {
  struct pool *pool = context;
  // A write to a dead worker is to fail, and the program's own signals are for other threads.
  sigset_t blocked;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGCHLD);
  pthread_sigmask(SIG_SETMASK, &blocked, NULL);
  uv_run(&pool->loop, UV_RUN_DEFAULT);
  return NULL;
}

static bool adopt_settings(struct pool *pool, const struct pool_settings *settings,
                           struct error *error) {
  pool->settings = *settings;
  pool->settings.workers = settings->workers ? settings->workers : 1;
  if (!settings->silence_limit)
    pool->settings.silence_limit = DEFAULT_SILENCE_LIMIT;
  if (!settings->shard_limit)
    pool->settings.shard_limit = DEFAULT_SHARD_LIMIT;
  pool->depth = settings->launcher ? LAUNCHED_DEPTH : LOCAL_DEPTH;
  // The executable's path arrives as an argument, so that the shell never parses it.
  if (settings->launcher)
    pool->launch_script = arena_format(&pool->arena, "%s \"$@\"", settings->launcher);

  char path[PATH_MAX];
  if (!locate_own_executable(path))
    return fail_errno(error, "cannot find bfarm's own executable, %s", started_as());
  pool->executable = arena_text(&pool->arena, path);
  return hello_of_this_process(&pool->hello, error);
}

// libuv aborts if it cannot make the pipe for its signal handling, so this is tried first.
static int probe_descriptors(void) {
  int descriptors[LOOP_DESCRIPTORS];
  size_t count = 0;
  while (count < LOOP_DESCRIPTORS && (descriptors[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
    count++;
  int status = count < LOOP_DESCRIPTORS ? uv_translate_sys_error(errno) : 0;
  while (count)
    close(descriptors[--count]);
  return status;
}

static bool start_loop(struct pool *pool, struct error *error) {
  int status = probe_descriptors();
  if (!status)
    status = uv_loop_init(&pool->loop);
  if (status)
    return fail(error, "cannot start an event loop: %s", uv_strerror(status));
  // Neither can fail once the loop exists.
  uv_async_init(&pool->loop, &pool->wake, on_wake);
  uv_timer_init(&pool->loop, &pool->timer);
  pool->wake.data = pool->timer.data = pool;
  status = pthread_create(&pool->thread, NULL, run_loop, pool);
  if (!status)
    return true;
  wind_down(pool);
  uv_run(&pool->loop, UV_RUN_DEFAULT);
  uv_loop_close(&pool->loop);
  return fail(error, "cannot start a thread: %s", uv_strerror(-status));
}

static void free_pool(struct pool *pool) {
  pthread_mutex_destroy(&pool->lock);
  arena_release(&pool->arena);
  free(pool);
}

struct pool *pool_start(const struct pool_settings *settings, struct error *error) {
  struct pool *pool = allocate_zeroed(sizeof *pool);
  pthread_mutex_init(&pool->lock, NULL);
  TAILQ_INIT(&pool->clients);
  TAILQ_INIT(&pool->workers);
  if (adopt_settings(pool, settings, error) && start_loop(pool, error))
    return pool;
  free_pool(pool);
  return NULL;
}

void pool_stop(struct pool *pool) {
  pthread_mutex_lock(&pool->lock);
  pool->stopping = true;
  uv_async_send(&pool->wake);
  pthread_mutex_unlock(&pool->lock);
  pthread_join(pool->thread, NULL);
  if (uv_loop_close(&pool->loop))
    abort(); // A handle was left open.
  free_pool(pool);
}

struct pool_statistics pool_statistics(struct pool *pool) {
  pthread_mutex_lock(&pool->lock);
  struct pool_statistics statistics = pool->statistics;
  statistics.workers = count_workers(pool, WORKER_READY);
  statistics.waiting_shards = count_waiting(pool);
  pthread_mutex_unlock(&pool->lock);
  return statistics;
}

struct pool_client *pool_join(struct pool *pool) {
  struct pool_client *client = allocate_zeroed(sizeof *client);
  client->pool = pool;
  TAILQ_INIT(&client->assignments);
  pthread_mutex_lock(&pool->lock);
  TAILQ_INSERT_HEAD(&pool->clients, client, link);
  pthread_mutex_unlock(&pool->lock);
  return client;
}

void pool_cancel(struct pool_client *client) {
  pthread_mutex_lock(&client->pool->lock);
  client->cancelled = true;
  struct assignment *assignment = NULL;
  TAILQ_FOREACH (assignment, &client->assignments, link)
    pthread_cond_signal(&assignment->changed);
  pthread_mutex_unlock(&client->pool->lock);
}

void pool_leave(struct pool_client *client) {
  struct pool *pool = client->pool;
  pthread_mutex_lock(&pool->lock);
  TAILQ_REMOVE(&pool->clients, client, link);
  pthread_mutex_unlock(&pool->lock);
  free(client);
}

struct pool_client *pool_start_alone(const struct pool_settings *settings, struct error *error) {
  struct pool *pool = pool_start(settings, error);
  return pool ? pool_join(pool) : NULL;
}

void pool_stop_alone(struct pool_client *client) {
  struct pool *pool = client->pool;
  pool_leave(client);
  pool_stop(pool);
}
