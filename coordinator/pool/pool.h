// The worker processes, and the event loop that feeds them on a thread of its own.
// Each image's pipeline is plain blocking code on another thread, which calls pool_run().
#pragma once

#include <errno.h>

#include "common/wire/tasks.h"

struct pool_settings {
  unsigned workers;     // At most this many; they are started as needed.
  const char *launcher; // A shell command that goes before "bfarm worker", or NULL.
  // When to replace a worker, in milliseconds; 0 for the default. It has sent nothing for so long,
  // or has spent so much CPU time on one shard.
  unsigned silence_limit;
  unsigned shard_limit;
};

// Totals since the pool started, except for the first two.
struct pool_statistics {
  uint64_t workers;
  uint64_t waiting_shards;
  uint64_t started_workers;
  uint64_t lost_workers;
  uint64_t faults;
  uint64_t answered_shards;
  uint64_t sent_bytes;
  uint64_t received_bytes;
};

struct pool;
struct pool *pool_start(const struct pool_settings *settings, struct error *error);
// Every client must have left. Returns once the workers have exited.
void pool_stop(struct pool *pool);
struct pool_statistics pool_statistics(struct pool *pool);

// One batch's share of a pool. Workers are divided fairly among the clients that have work.
struct pool_client;
struct pool_client *pool_join(struct pool *pool);
// From any thread. Makes the client's current and later pool_run() calls fail promptly.
void pool_cancel(struct pool_client *client);
void pool_leave(struct pool_client *client);

// For a command that needs a pool all to itself.
struct pool_client *pool_start_alone(const struct pool_settings *settings, struct error *error);
void pool_stop_alone(struct pool_client *client);

// Work on items 0 to `count` - 1, which the pool cuts into shards of consecutive items.
// The callbacks run on the thread that called pool_run(), for shards in any order.
struct work {
  enum task_kind kind;
  size_t count;
  void *context;
  // The cost of an item, in bytes of code. NULL if each item is a shard. One of many MiB is given
  // more time.
  uint64_t (*weigh)(void *context, size_t item);
  void (*request)(void *context, size_t first, size_t count, struct buffer *request);
  // `reply` lasts for the call only.
  bool (*accept)(void *context, size_t first, size_t count, struct bytes reply,
                 struct error *error);
  // The item, alone, faulted a worker three times. If NULL, the work fails instead.
  void (*give_up)(void *context, size_t item);
};

// The cause of an error, if one shard has cost too many workers.
#define POOL_WORKERS_DIED EOWNERDEAD

// Returns once every item is accepted or given up. Adds the shards that were sent again to
// `*retries`, if given. Fails if a worker answers with an error, or workers keep being lost.
bool pool_run(struct pool_client *client, const struct work *work, uint64_t *retries,
              struct error *error);

// One request, and its reply, which is unpacked into `arena`.
struct exchange {
  struct arena *arena;
  const struct record_type *request_type;
  const void *request;
  const struct record_type *reply_type;
  void *reply;
};
bool pool_ask(struct pool_client *client, enum task_kind kind, struct exchange exchange,
              uint64_t *retries, struct error *error);
