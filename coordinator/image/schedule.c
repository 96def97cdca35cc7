#include "coordinator/image/schedule.h"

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

struct queue {
  const struct workshop *workshop;
  const struct schedule *schedule;
  pthread_mutex_t lock;
  pthread_cond_t memory_freed;
  struct scheduled *smallest; // The tasks not yet begun, up to `end`.
  struct scheduled *end;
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

static bool fits(const struct queue *queue, const struct scheduled *task) {
  return !queue->running || queue->memory_in_use + task->memory <= queue->workshop->memory_budget;
}

// With the lock held. NULL when there is no more to do.
static const struct scheduled *next_task(struct queue *queue) {
  while (queue->smallest < queue->end && !is_cancelled(queue->workshop->messenger)) {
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
  for (const struct scheduled *task; (task = next_task(queue));) {
    queue->memory_in_use += task->memory;
    queue->running++;
    struct progress progress = {schedule->step, queue->done, schedule->tasks.count, task->name};
    pthread_mutex_unlock(&queue->lock);
    say_progress(queue->workshop->messenger, &progress);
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

static size_t thread_count(uint64_t jobs, size_t tasks) {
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

void schedule_add(struct schedule *schedule, const char *name, uint64_t memory,
                  struct arena *arena) {
  vector_push(arena, &schedule->tasks, {memory, name, schedule->tasks.count});
}

void schedule_run(const struct workshop *workshop, struct schedule *schedule) {
  if (!schedule->tasks.count)
    return;
  vector_sort(&schedule->tasks);
  struct queue queue = {
      .workshop = workshop,
      .schedule = schedule,
      .lock = PTHREAD_MUTEX_INITIALIZER,
      .memory_freed = PTHREAD_COND_INITIALIZER,
      .smallest = schedule->tasks.items,
      .end = schedule->tasks.items + schedule->tasks.count,
  };
  run_on_threads(&queue, thread_count(workshop->jobs, schedule->tasks.count));
}
