// One worker process: starting it, exchanging frames with it, and noticing that it is lost.
// Only frames count as evidence. When a node dies, its launcher may hang, or exit with 0.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "common/base/self.h"
#include "coordinator/pool/state.h"

enum {
  // A launcher may have to queue for a node, so its workers are awaited and kept for longer.
  LOCAL_START_TICKS = 60 * TICKS_PER_SECOND,
  LAUNCHED_START_TICKS = 3600 * TICKS_PER_SECOND,
  LOCAL_IDLE_TICKS = 10 * TICKS_PER_SECOND,
  LAUNCHED_IDLE_TICKS = 120 * TICKS_PER_SECOND,
  // Between the end of a worker's output and its exit, or the other way round.
  LAST_WORDS_TICKS = TICKS_PER_SECOND,
  KILL_TICKS = 3 * TICKS_PER_SECOND,
  ABANDON_TICKS = 10 * TICKS_PER_SECOND,
  // A worker that is blocked uses no CPU time, so the clock sets a second, laxer limit.
  CLOCK_LIMIT_FACTOR = 15,
};

struct write_request {
  uv_write_t write;
  uint8_t header[FRAME_HEADER_SIZE];
};

static void on_closed(uv_handle_t *handle) {
  struct worker *worker = handle->data;
  struct pool *pool = worker->pool;
  pthread_mutex_lock(&pool->lock);
  if (!--worker->open_handles) {
    TAILQ_REMOVE(&pool->workers, worker, link);
    arena_release(&worker->frame_arena);
    free(worker);
  }
  schedule_and_unlock(pool);
}

static void close_handle(void *handle) {
  if (!uv_is_closing(handle))
    uv_close(handle, on_closed);
}

static void close_handles(struct worker *worker) {
  close_handle(&worker->input);
  close_handle(&worker->output);
  close_handle(&worker->process);
}

// A launcher leads a process group. Once it has been reaped, its number may be another's.
static void signal_worker(const struct worker *worker, int number) {
  if (!worker->exited)
    kill(worker->pool->launch_script ? -worker->process.pid : worker->process.pid, number);
}

static struct shard *pop_shard(struct worker *worker, struct shard *shard) {
  TAILQ_REMOVE(&worker->shards, shard, link);
  worker->shard_count--;
  worker->state_ticks = 0;
  return shard;
}

// Closing the input tells the worker to exit, and ends all use of the shards' requests.
static void begin_ending(struct worker *worker) {
  worker->state = WORKER_ENDING;
  worker->state_ticks = 0;
  close_handle(&worker->input);
  while (worker->shard_count)
    requeue_shard(pop_shard(worker, TAILQ_LAST(&worker->shards, shard_list)));
  if (worker->exited)
    close_handles(worker);
}

// srun gives its allocation back on SIGTERM, but could not on SIGKILL.
static void terminate(const struct worker *worker) {
  signal_worker(worker, worker->pool->launch_script ? SIGTERM : SIGKILL);
}

void worker_dismiss(struct worker *worker) {
  if (worker->shard_count || worker->state == WORKER_STARTING)
    terminate(worker);
  begin_ending(worker);
}

// The shard that it was working on takes the blame. `trouble` completes "the worker ...".
static void lose_worker(struct worker *worker, enum outcome outcome, const char *trouble) {
  bool had_started = worker->state == WORKER_READY;
  worker->pool->statistics.lost_workers++;
  if (worker->shard_count)
    finish_shard(pop_shard(worker, TAILQ_FIRST(&worker->shards)), outcome, trouble);
  // One that has faulted ends by itself, perhaps with a core dump.
  if (outcome != OUTCOME_FAULTED)
    terminate(worker);
  begin_ending(worker);
  if (!had_started)
    note_failed_start(worker->pool, trouble);
}

static bool accept_hello(struct worker *worker, struct error *error) {
  struct bytes packed;
  struct hello hello;
  if (!frame_payload(&worker->frame, &worker->frame_arena, &packed, error) ||
      !record_unpack(&hello_type, packed, &worker->frame_arena, &hello, error))
    return false;
  if (!digest_equal(hello.executable, worker->pool->hello.executable))
    return fail(error, "it is another build of bfarm than this one");
  worker->state = WORKER_READY;
  worker->state_ticks = 0;
  worker->pool->failed_starts = worker->pool->pause_ticks = 0;
  return true;
}

// The shard takes the frame's memory over, since it has no more use for its request.
static void accept_answer(struct worker *worker, struct shard *shard) {
  arena_release(&shard->arena);
  shard->arena = worker->frame_arena;
  shard->answer = worker->frame;
  worker->frame_arena = (struct arena){0};
  worker->pool->statistics.answered_shards++;
  finish_shard(pop_shard(worker, shard), OUTCOME_ANSWERED, NULL);
}

static bool accept_frame(struct worker *worker, struct error *error) {
  const struct frame *frame = &worker->frame;
  struct shard *shard = TAILQ_FIRST(&worker->shards);
  bool current = shard && shard->request.number == frame->number;
  if (worker->state == WORKER_STARTING) {
    if (frame->type == FRAME_HELLO)
      return accept_hello(worker, error);
  } else if (frame->type == FRAME_HEARTBEAT) {
    if (shard && frame->number > shard->limit)
      lose_worker(worker, OUTCOME_HUNG, "spent too long on one shard");
    return true;
  } else if (current && frame->type == FRAME_FAULT) {
    worker->pool->statistics.faults++;
    lose_worker(worker, OUTCOME_FAULTED, strsignal(frame->detail));
    return true;
  } else if (current && (frame->type == FRAME_REPLY || frame->type == FRAME_ERROR)) {
    accept_answer(worker, shard);
    return true;
  }
  return fail(error, "a frame of type %u is out of place", frame->type);
}

// Bytes are read straight to where they stay: first a header, then its payload.
static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *room) {
  (void)suggested;
  struct worker *worker = handle->data;
  if (worker->received < FRAME_HEADER_SIZE) {
    room->base = (char *)worker->header + worker->received;
    room->len = FRAME_HEADER_SIZE - worker->received;
  } else {
    size_t filled = worker->received - FRAME_HEADER_SIZE;
    room->base = (char *)worker->frame.stored + filled;
    room->len = worker->frame.stored_size - filled;
  }
}

static bool accept_bytes(struct worker *worker, size_t count, struct error *error) {
  worker->pool->statistics.received_bytes += count;
  worker->silent_ticks = 0;
  worker->received += count;
  if (worker->received == FRAME_HEADER_SIZE) {
    if (!frame_read_header(worker->header, &worker->frame, error))
      return false;
    if (worker->frame.stored_size)
      worker->frame.stored = arena_grow(&worker->frame_arena, NULL, 0, worker->frame.stored_size);
  }
  if (worker->received < FRAME_HEADER_SIZE + (size_t)worker->frame.stored_size)
    return true;
  worker->received = 0;
  bool accepted = accept_frame(worker, error);
  arena_release(&worker->frame_arena);
  return accepted;
}

static bool output_ended(const struct worker *worker) {
  return uv_is_closing((const uv_handle_t *)&worker->output);
}

// The exit and the end of the output come in either order. The first may precede a last frame,
// and the second does not say what happened, so a loss is declared after both.
static void note_departure(struct worker *worker) {
  worker->silent_ticks = 0;
  if (worker->state == WORKER_ENDING && worker->exited)
    close_handles(worker);
  else if (worker->exited && output_ended(worker))
    lose_worker(worker, OUTCOME_LOST, worker->exit_text);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *room) {
  (void)room;
  struct worker *worker = stream->data;
  pthread_mutex_lock(&worker->pool->lock);
  struct error error;
  if (count < 0) {
    close_handle(&worker->output);
    note_departure(worker);
  } else if (count && worker->state != WORKER_ENDING &&
             !accept_bytes(worker, (size_t)count, &error)) {
    error_prefix(&error, "broke the protocol");
    lose_worker(worker, OUTCOME_LOST, error.text);
  }
  if (worker->state == WORKER_ENDING)
    worker->received = 0;
  schedule_and_unlock(worker->pool);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal) {
  struct worker *worker = process->data;
  pthread_mutex_lock(&worker->pool->lock);
  worker->exited = true;
  if (signal)
    snprintf(worker->exit_text, sizeof worker->exit_text, "was killed by signal %d", signal);
  else
    snprintf(worker->exit_text, sizeof worker->exit_text, "exited with status %d", (int)status);
  note_departure(worker);
  schedule_and_unlock(worker->pool);
}

static int spawn(struct pool *pool, struct worker *worker) {
  // libuv would look for a bare name in PATH.
  const char *own_file = strchr(own_executable(), '/') ? own_executable() : pool->executable;
  const char *local[] = {pool->executable, "worker", NULL};
  const char *launched[] = {"sh",     "-c", pool->launch_script, "sh", pool->executable,
                            "worker", NULL};
  uv_stdio_container_t streams[] = {
      {.flags = UV_CREATE_PIPE | UV_READABLE_PIPE, .data.stream = (uv_stream_t *)&worker->input},
      {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE, .data.stream = (uv_stream_t *)&worker->output},
      {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
  };
  uv_process_options_t options = {
      .exit_cb = on_process_exit,
      .file = pool->launch_script ? "/bin/sh" : own_file,
      .args = (char **)(pool->launch_script ? launched : local),
      .flags = pool->launch_script ? UV_PROCESS_DETACHED : 0,
      .stdio_count = COUNT_OF(streams),
      .stdio = streams,
  };
  return uv_spawn(&pool->loop, &worker->process, &options);
}

void worker_start(struct pool *pool) {
  struct worker *worker = allocate_zeroed(sizeof *worker);
  worker->pool = pool;
  TAILQ_INIT(&worker->shards);
  TAILQ_INSERT_TAIL(&pool->workers, worker, link);
  uv_pipe_init(&pool->loop, &worker->input, false);
  uv_pipe_init(&pool->loop, &worker->output, false);
  worker->process.data = worker->input.data = worker->output.data = worker;
  worker->open_handles = 3;
  pool->statistics.started_workers++;

  int status = spawn(pool, worker);
  worker->exited = status != 0;
  if (!status)
    status = uv_read_start((uv_stream_t *)&worker->output, on_allocate, on_read);
  if (status) {
    struct error error;
    error_set(&error, "could not be run: %s", uv_strerror(status));
    lose_worker(worker, OUTCOME_LOST, error.text);
  }
}

// A failed write needs no handling: the worker is gone, and its output will end or fall silent.
static void on_written(uv_write_t *write, int status) {
  (void)status;
  free(write);
}

void worker_send(struct worker *worker, struct shard *shard) {
  struct pool *pool = worker->pool;
  if (!worker->shard_count++)
    worker->state_ticks = 0;
  worker->last_assignment = shard->assignment->serial;
  TAILQ_INSERT_TAIL(&worker->shards, shard, link);
  shard->request.number = ++pool->request_count;
  pool->statistics.sent_bytes += FRAME_HEADER_SIZE + shard->request.stored_size;

  struct write_request *request = allocate_zeroed(sizeof *request);
  frame_write_header(&shard->request, request->header);
  uv_buf_t parts[] = {uv_buf_init((char *)request->header, FRAME_HEADER_SIZE),
                      uv_buf_init((char *)shard->request.stored, shard->request.stored_size)};
  unsigned part_count = shard->request.stored_size ? 2 : 1;
  if (uv_write(&request->write, (uv_stream_t *)&worker->input, parts, part_count, on_written)) {
    free(request);
    lose_worker(worker, OUTCOME_LOST, "closed its input");
  }
}

static void tick_ready(struct worker *worker) {
  const struct pool *pool = worker->pool;
  const struct shard *shard = TAILQ_FIRST(&worker->shards);
  if (worker->silent_ticks > pool->settings.silence_limit / TICK_MILLISECONDS)
    lose_worker(worker, OUTCOME_LOST, "stopped sending heartbeats");
  else if (shard && worker->state_ticks > shard->limit * CLOCK_LIMIT_FACTOR / TICK_MILLISECONDS)
    lose_worker(worker, OUTCOME_HUNG, "was blocked for too long on one shard");
  else if (!worker->shard_count &&
           worker->state_ticks > (pool->launch_script ? LAUNCHED_IDLE_TICKS : LOCAL_IDLE_TICKS))
    worker_dismiss(worker);
}

void worker_tick(struct worker *worker) {
  worker->silent_ticks++;
  worker->state_ticks++;
  if (worker->state == WORKER_ENDING) {
    if (worker->state_ticks == KILL_TICKS)
      signal_worker(worker, SIGKILL);
    // A process that waits for a dead file server survives even that.
    if (worker->state_ticks == ABANDON_TICKS)
      close_handles(worker);
  } else if (worker->exited || output_ended(worker)) {
    if (worker->silent_ticks > LAST_WORDS_TICKS)
      lose_worker(worker, OUTCOME_LOST, worker->exited ? worker->exit_text : "closed its output");
  } else if (worker->state == WORKER_READY) {
    tick_ready(worker);
  } else if (worker->state_ticks >
             (worker->pool->launch_script ? LAUNCHED_START_TICKS : LOCAL_START_TICKS)) {
    lose_worker(worker, OUTCOME_LOST, "never said hello");
  }
}
