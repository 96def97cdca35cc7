// What the pool's files share. assignment.c cuts work into shards and judges their outcomes, on the
// callers' threads. pool.c deals shards to workers and process.c minds the processes, both on the
// loop's thread. One lock guards it all, and every callback of the loop holds it.
#pragma once

#include <pthread.h>
#include <sys/queue.h>
#include <uv.h>

#include "common/wire/frame.h"
#include "coordinator/pool/pool.h"

// Time is counted in ticks of the loop's timer, so none passes while the coordinator is suspended
// or starved of CPU, and could not have heard from a worker.
enum {
  TICK_MILLISECONDS = 50,
  TICKS_PER_SECOND = 1000 / TICK_MILLISECONDS,
};

enum outcome {
  OUTCOME_ANSWERED,
  OUTCOME_FAULTED,
  OUTCOME_LOST,
  OUTCOME_HUNG,
  OUTCOME_NO_WORKERS,
};

// A shard goes from its assignment's `waiting` to a worker's `shards`, and back to `finished`.
struct shard {
  TAILQ_ENTRY(shard) link;
  struct assignment *assignment; // NULL once that has ended. The loop then frees the shard.
  size_t first;
  size_t count;
  uint64_t limit; // Of CPU time, in milliseconds.
  unsigned faults;
  unsigned losses;
  bool suspect; // It has failed, or is part of a shard that has.
  struct arena arena;
  struct frame request;
  enum outcome outcome;
  struct frame answer; // With OUTCOME_ANSWERED.
  const char *trouble; // Otherwise.
};
TAILQ_HEAD(shard_list, shard);

// The work of one call of pool_run().
struct assignment {
  TAILQ_ENTRY(assignment) link;
  struct pool_client *client;
  pthread_cond_t changed;
  struct shard_list waiting;
  struct shard_list finished;
  uint64_t serial;
  uint64_t resent; // Shards that were only behind another in a lost worker.
};

struct pool_client {
  TAILQ_ENTRY(pool_client) link;
  struct pool *pool;
  TAILQ_HEAD(, assignment) assignments;
  size_t waiting;
  size_t in_flight;
  bool cancelled;
};

enum worker_state {
  WORKER_STARTING, // Has not said hello. A launcher may be waiting for a node.
  WORKER_READY,
  WORKER_ENDING,
};

struct worker {
  TAILQ_ENTRY(worker) link;
  struct pool *pool;
  enum worker_state state;
  uv_process_t process;
  uv_pipe_t input;
  uv_pipe_t output;
  unsigned open_handles;
  bool exited;
  char exit_text[64];

  struct shard_list shards; // In the order in which it answers them.
  size_t shard_count;
  uint64_t last_assignment;
  unsigned silent_ticks;
  unsigned state_ticks; // Since it started, fell idle, began a shard or was told to end.

  // The frame that is arriving.
  uint8_t header[FRAME_HEADER_SIZE];
  struct frame frame;
  struct arena frame_arena;
  size_t received;
};

struct pool {
  struct pool_settings settings;
  struct arena arena;
  const char *executable;
  const char *launch_script;
  struct hello hello;
  size_t depth; // Shards in flight for each worker.

  pthread_t thread;
  uv_loop_t loop;
  uv_async_t wake;
  uv_timer_t timer;

  pthread_mutex_t lock;
  TAILQ_HEAD(, pool_client) clients; // Least recently served first.
  TAILQ_HEAD(, worker) workers;
  uint64_t assignment_count; // Ever made.
  size_t open_assignments;
  uint32_t request_count;
  unsigned failed_starts; // In a row.
  unsigned pause_ticks;   // Before the next start.
  bool stopping;
  struct pool_statistics statistics;
};

// assignment.c
void shard_free(struct shard *shard);

// pool.c
size_t count_workers(const struct pool *pool, enum worker_state state);
// Hands a shard that a worker held back to its assignment.
void finish_shard(struct shard *shard, enum outcome outcome, const char *trouble);
void requeue_shard(struct shard *shard);
void note_failed_start(struct pool *pool, const char *trouble);
// Ends each callback of the loop: acts on what has changed, and releases the lock.
void schedule_and_unlock(struct pool *pool);

// process.c
void worker_start(struct pool *pool);
void worker_send(struct worker *worker, struct shard *shard);
void worker_tick(struct worker *worker);
// For a worker that holds no shard that anybody waits for.
void worker_dismiss(struct worker *worker);
