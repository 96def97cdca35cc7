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

struct backlog {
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

static bool fits(const struct backlog *backlog, const struct scheduled *task) {
  return !backlog->running ||
         backlog->memory_in_use + task->memory <= backlog->workshop->memory_budget;
}

// With the lock held. NULL when there is no more to do.
static const struct scheduled *next_task(struct backlog *backlog) {
  while (backlog->smallest < backlog->end && !is_cancelled(backlog->workshop->messenger)) {
    if (fits(backlog, backlog->end - 1))
      return --backlog->end;
    if (fits(backlog, backlog->smallest))
      return backlog->smallest++;
    pthread_cond_wait(&backlog->memory_freed, &backlog->lock);
  }
  return NULL;
}

static void *run_tasks(void *argument) {
  struct backlog *backlog = argument;
  const struct schedule *schedule = backlog->schedule;
  pthread_mutex_lock(&backlog->lock);
  for (const struct scheduled *task; (task = next_task(backlog));) {
    backlog->memory_in_use += task->memory;
    backlog->running++;
    struct progress progress = {schedule->step, backlog->done, schedule->tasks.count, task->name};
    pthread_mutex_unlock(&backlog->lock);
    say_progress(backlog->workshop->messenger, &progress);
    schedule->run(schedule->context, task->index);
    pthread_mutex_lock(&backlog->lock);
    backlog->memory_in_use -= task->memory;
    backlog->running--;
    backlog->done++;
    pthread_cond_broadcast(&backlog->memory_freed);
  }
  pthread_mutex_unlock(&backlog->lock);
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
static void run_on_threads(struct backlog *backlog, size_t count) {
  pthread_t threads[MOST_THREADS];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_SIZE);
  size_t started = 0;
  while (started + 1 < count && !pthread_create(&threads[started], &attributes, run_tasks, backlog))
    started++;
  pthread_attr_destroy(&attributes);
  run_tasks(backlog);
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
  struct backlog backlog = {
      .workshop = workshop,
      .schedule = schedule,
      .lock = PTHREAD_MUTEX_INITIALIZER,
      .memory_freed = PTHREAD_COND_INITIALIZER,
      .smallest = schedule->tasks.items,
      .end = schedule->tasks.items + schedule->tasks.count,
  };
  run_on_threads(&backlog, thread_count(workshop->jobs, schedule->tasks.count));
}
