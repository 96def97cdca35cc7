// pool_run(): cuts work into shards, keeps a few of them under way, and decides what becomes of
// one that costs a worker. Only a fault, which follows from the input, can make an item be given
// up. Whatever depends on load or luck is retried, and in the end fails the work as a whole.
#include <stdlib.h>

#include "common/base/numbers.h"
#include "coordinator/pool/state.h"

enum {
  // Several shards for each worker let all finish together. Small ones bound the memory that
  // replies take, and stay in the processor's cache, but each costs a round trip.
  SHARDS_PER_WORKER = 8,
  LEAST_SHARD_WEIGHT = 16 << 10,
  MOST_LOCAL_SHARD_WEIGHT = 96 << 10,
  MOST_SHARD_WEIGHT = 256 << 10,
  WEIGHT_PER_ITEM = 32,
  WEIGHT_PER_LIMIT = 16 << 20, // An item is allowed the shard limit once more for each so much.

  FAULT_LIMIT = 3,
  LOSS_LIMIT = 12,
  LOSSES_PER_HANG = 4, // Finding one takes minutes.
};

// The part of an assignment that belongs to the calling thread alone.
struct caller {
  struct pool *pool;
  struct assignment *assignment;
  const struct work *work;
  uint64_t shard_weight;
  size_t next_item;
  size_t open_shards;
  uint64_t retries;
};

void shard_free(struct shard *shard) {
  arena_release(&shard->arena);
  free(shard);
}

static uint64_t weigh_item(const struct work *work, size_t item) {
  return min_u64(work->weigh(work->context, item), MOST_SHARD_WEIGHT) + WEIGHT_PER_ITEM;
}

// Where each worker has work of another image, cutting this one finely only makes them all open it.
static uint64_t choose_shard_weight(const struct work *work, const struct pool *pool,
                                    size_t assignments) {
  uint64_t total = 0;
  for (size_t item = 0; work->weigh && item < work->count; item++)
    total += weigh_item(work, item);
  uint64_t share = assignments > 1 && assignments >= pool->settings.workers
                       ? total
                       : total / pool->settings.workers / SHARDS_PER_WORKER;
  return min_u64(max_u64(share, LEAST_SHARD_WEIGHT),
                 pool->launch_script ? MOST_SHARD_WEIGHT : MOST_LOCAL_SHARD_WEIGHT);
}

static size_t next_shard_size(const struct caller *caller) {
  const struct work *work = caller->work;
  if (!work->weigh)
    return 1;
  size_t end = caller->next_item + 1;
  for (uint64_t weight = weigh_item(work, end - 1); end < work->count; end++) {
    weight += weigh_item(work, end);
    if (weight > caller->shard_weight)
      break;
  }
  return end - caller->next_item;
}

// Queues a shard for the items and with the history that `model` has.
static bool submit_shard(struct caller *caller, struct shard model, struct error *error) {
  struct shard *shard = allocate_zeroed(sizeof *shard);
  *shard = model;
  shard->assignment = caller->assignment;
  const struct work *work = caller->work;
  uint64_t weight = work->weigh ? work->weigh(work->context, shard->first) : 0;
  shard->limit = caller->pool->settings.shard_limit * (1 + weight / WEIGHT_PER_LIMIT);
  shard->request = (struct frame){.type = FRAME_REQUEST,
                                  .detail = (uint8_t)work->kind,
                                  .slow_link = caller->pool->launch_script != NULL};
  struct buffer request = {.arena = &shard->arena};
  work->request(work->context, shard->first, shard->count, &request);
  if (!frame_set_payload(&shard->request, buffer_bytes(&request), &shard->arena, error)) {
    shard_free(shard);
    return false;
  }
  caller->open_shards++;

  struct pool *pool = caller->pool;
  pthread_mutex_lock(&pool->lock);
  TAILQ_INSERT_TAIL(&caller->assignment->waiting, shard, link);
  caller->assignment->client->waiting++;
  pthread_mutex_unlock(&pool->lock);
  uv_async_send(&pool->wake);
  return true;
}

// Enough to fill every worker's pipeline, and one more each to follow while replies are accepted.
static bool fill_window(struct caller *caller, struct error *error) {
  size_t window = caller->pool->settings.workers * (caller->pool->depth + 1);
  while (caller->open_shards < window && caller->next_item < caller->work->count) {
    struct shard model = {.first = caller->next_item, .count = next_shard_size(caller)};
    caller->next_item += model.count;
    if (!submit_shard(caller, model, error))
      return false;
  }
  return true;
}

// A shard is first sent again as it is, and after that in halves.
static bool retry(struct caller *caller, const struct shard *failed, struct error *error) {
  caller->retries++;
  struct shard model = {
      .first = failed->first, .count = failed->count, .losses = failed->losses, .suspect = true};
  if (failed->count == 1)
    model.faults = failed->faults;
  if (failed->count == 1 || !failed->suspect)
    return submit_shard(caller, model, error);
  model.count = failed->count / 2;
  if (!submit_shard(caller, model, error))
    return false;
  model.first += model.count;
  model.count = failed->count - model.count;
  return submit_shard(caller, model, error);
}

static bool judge_fault(struct caller *caller, struct shard *shard, struct error *error) {
  if (++shard->faults < FAULT_LIMIT)
    return retry(caller, shard, error);
  if (caller->work->give_up) {
    caller->work->give_up(caller->work->context, shard->first);
    return true;
  }
  error_set(error, "a worker crashed %d times on the same task: %s", FAULT_LIMIT, shard->trouble);
  error->cause = POOL_WORKERS_DIED;
  return false;
}

static bool judge_loss(struct caller *caller, struct shard *shard, struct error *error) {
  shard->losses += shard->outcome == OUTCOME_HUNG ? LOSSES_PER_HANG : 1;
  if (shard->losses < LOSS_LIMIT)
    return retry(caller, shard, error);
  error_set(error, "workers keep being lost; the last one %s", shard->trouble);
  error->cause = POOL_WORKERS_DIED;
  return false;
}

static bool judge_answer(struct caller *caller, struct shard *shard, struct error *error) {
  struct bytes payload;
  if (!frame_payload(&shard->answer, &shard->arena, &payload, error)) {
    shard->trouble = "sent a damaged frame";
    return judge_loss(caller, shard, error);
  }
  if (shard->answer.type == FRAME_ERROR)
    return fail(error, "%.*s", (int)payload.size, (const char *)payload.data);
  const struct work *work = caller->work;
  return work->accept(work->context, shard->first, shard->count, payload, error);
}

static bool judge(struct caller *caller, struct shard *shard, struct error *error) {
  switch (shard->outcome) {
  case OUTCOME_ANSWERED:
    return judge_answer(caller, shard, error);
  case OUTCOME_FAULTED:
    return judge_fault(caller, shard, error);
  case OUTCOME_LOST:
  case OUTCOME_HUNG:
    return judge_loss(caller, shard, error);
  case OUTCOME_NO_WORKERS:
    break;
  }
  return fail(error, "no worker starts; the last one %s", shard->trouble);
}

// NULL if the client is cancelled.
static struct shard *await_shard(struct pool *pool, struct assignment *assignment) {
  pthread_mutex_lock(&pool->lock);
  while (TAILQ_EMPTY(&assignment->finished) && !assignment->client->cancelled)
    pthread_cond_wait(&assignment->changed, &pool->lock);
  struct shard *shard = assignment->client->cancelled ? NULL : TAILQ_FIRST(&assignment->finished);
  if (shard)
    TAILQ_REMOVE(&assignment->finished, shard, link);
  pthread_mutex_unlock(&pool->lock);
  return shard;
}

static bool complete(struct caller *caller, struct error *error) {
  while (fill_window(caller, error)) {
    if (!caller->open_shards)
      return true;
    struct shard *shard = await_shard(caller->pool, caller->assignment);
    if (!shard)
      return fail(error, "cancelled");
    caller->open_shards--;
    bool going_on = judge(caller, shard, error);
    shard_free(shard);
    if (!going_on)
      break;
  }
  return false;
}

static size_t free_shards(const struct shard_list *list) {
  size_t count = 0;
  for (struct shard *shard = TAILQ_FIRST(list), *next = NULL; shard; shard = next, count++) {
    next = TAILQ_NEXT(shard, link);
    shard_free(shard);
  }
  return count;
}

// Shards that workers still hold are left for the loop to discard.
static void withdraw(struct pool *pool, struct assignment *assignment) {
  TAILQ_REMOVE(&assignment->client->assignments, assignment, link);
  pool->open_assignments--;
  assignment->client->waiting -= free_shards(&assignment->waiting);
  free_shards(&assignment->finished);
  struct worker *worker = NULL;
  struct shard *shard = NULL;
  TAILQ_FOREACH (worker, &pool->workers, link) {
    TAILQ_FOREACH (shard, &worker->shards, link) {
      if (shard->assignment == assignment) {
        shard->assignment = NULL;
        assignment->client->in_flight--;
      }
    }
  }
}

bool pool_run(struct pool_client *client, const struct work *work, uint64_t *retries,
              struct error *error) {
  struct pool *pool = client->pool;
  struct assignment assignment = {.client = client, .changed = PTHREAD_COND_INITIALIZER};
  TAILQ_INIT(&assignment.waiting);
  TAILQ_INIT(&assignment.finished);
  pthread_mutex_lock(&pool->lock);
  assignment.serial = ++pool->assignment_count;
  TAILQ_INSERT_TAIL(&client->assignments, &assignment, link);
  bool cancelled = client->cancelled;
  size_t assignments = ++pool->open_assignments;
  pthread_mutex_unlock(&pool->lock);

  struct caller caller = {.pool = pool, .assignment = &assignment, .work = work};
  caller.shard_weight = choose_shard_weight(work, pool, assignments);
  bool completed = cancelled ? fail(error, "cancelled") : complete(&caller, error);

  pthread_mutex_lock(&pool->lock);
  withdraw(pool, &assignment);
  pthread_mutex_unlock(&pool->lock);
  pthread_cond_destroy(&assignment.changed);
  if (retries)
    *retries += caller.retries + assignment.resent;
  return completed;
}
