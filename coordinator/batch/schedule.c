#include "coordinator/batch/schedule.h"

#include <sys/resource.h>
#include <uv.h>

#include "common/base/numbers.h"

enum {
  // Twice as many images as workers keeps the workers busy while the coordinator links.
  THREADS_PER_JOB = 2,
  MOST_THREADS = 128,
  DESCRIPTORS_RESERVED = 32,
  DESCRIPTORS_PER_JOB = 3,
  DESCRIPTORS_PER_THREAD = 8,
  STACK_SIZE = 8 << 20,
  MEMORY_SHARE = 4,
};

struct task {
  uint64_t memory;
  size_t index;
};

struct queue {
  struct batch *batch;
  const struct schedule *schedule;
  pthread_mutex_t lock;
  pthread_cond_t memory_freed;
  struct task *smallest; // The tasks not yet begun, up to `end`.
  struct task *end;
  uint64_t memory_in_use;
  size_t running;
  size_t done;
};

uint64_t default_memory_budget(void) {
  uint64_t memory = uv_get_total_memory();
  uint64_t constrained = uv_get_constrained_memory();
  struct rlimit limit;
  if (constrained)
    memory = min_u64(memory, constrained);
  if (!getrlimit(RLIMIT_AS, &limit))
    memory = min_u64(memory, limit.rlim_cur);
  return memory / MEMORY_SHARE;
}

static bool fits(const struct queue *queue, const struct task *task) {
  return !queue->running ||
         queue->memory_in_use + task->memory <= queue->batch->request.memory_budget;
}

// With the lock held. NULL when there is no more to do.
static const struct task *next_task(struct queue *queue) {
  while (queue->smallest < queue->end && !batch_cancelled(queue->batch)) {
    if (fits(queue, queue->end - 1))
      return --queue->end;
    if (fits(queue, queue->smallest))
      return queue->smallest++;
    pthread_cond_wait(&queue->memory_freed, &queue->lock);
  }
  return NULL;
}

static void *run_tasks(void *argument) {
  struct queue *queue = argument;
  const struct schedule *schedule = queue->schedule;
  pthread_mutex_lock(&queue->lock);
  for (const struct task *task; (task = next_task(queue));) {
    queue->memory_in_use += task->memory;
    queue->running++;
    struct progress progress = {schedule->step, queue->done, schedule->count,
                                schedule->name(schedule->context, task->index)};
    pthread_mutex_unlock(&queue->lock);
    batch_progress(queue->batch, &progress);
    schedule->run(schedule->context, task->index);
    pthread_mutex_lock(&queue->lock);
    queue->memory_in_use -= task->memory;
    queue->running--;
    queue->done++;
    pthread_cond_broadcast(&queue->memory_freed);
  }
  pthread_mutex_unlock(&queue->lock);
  return NULL;
}

static size_t thread_count(const struct batch *batch, size_t tasks) {
  uint64_t jobs = batch->request.jobs;
  uint64_t count = min_u64(min_u64(tasks, MOST_THREADS), THREADS_PER_JOB * jobs);
  uint64_t reserved = DESCRIPTORS_RESERVED + DESCRIPTORS_PER_JOB * jobs;
  struct rlimit limit;
  if (!getrlimit(RLIMIT_NOFILE, &limit))
    count = min_u64(count, (max_u64(limit.rlim_cur, reserved) - reserved) / DESCRIPTORS_PER_THREAD);
  return count;
}

// The caller's thread is one of them, so the work is done even if no other can be started.
static void run_on_threads(struct queue *queue, size_t count) {
  pthread_t threads[MOST_THREADS];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_SIZE);
  size_t started = 0;
  while (started + 1 < count && !pthread_create(&threads[started], &attributes, run_tasks, queue))
    started++;
  pthread_attr_destroy(&attributes);
  run_tasks(queue);
  while (started)
    pthread_join(threads[--started], NULL);
}

void schedule_run(struct batch *batch, const struct schedule *schedule) {
  if (!schedule->count)
    return;
  struct arena arena = {0};
  struct task *tasks = arena_new_array(&arena, struct task, schedule->count);
  for (size_t i = 0; i < schedule->count; i++)
    tasks[i] = (struct task){schedule->memory(schedule->context, i), i};
  sort_by_key(tasks, schedule->count, sizeof *tasks, offsetof(struct task, memory));
  struct queue queue = {
      .batch = batch,
      .schedule = schedule,
      .lock = PTHREAD_MUTEX_INITIALIZER,
      .memory_freed = PTHREAD_COND_INITIALIZER,
      .smallest = tasks,
      .end = tasks + schedule->count,
  };
  run_on_threads(&queue, thread_count(batch, schedule->count));
  arena_release(&arena);
}
