#include "common/base/parallel.h"

#include <pthread.h>

#include "common/base/numbers.h"

struct team {
  const struct parallel_work *work;
  pthread_mutex_t lock;
  pthread_cond_t changed;
  unsigned lanes;
  size_t begun;
  size_t gathered;
  size_t first_failed; // The count, if none has.
  struct error *error;
};

// With the lock held. An item that follows a failed one is not gathered.
static bool gather_in_turn(struct team *team, size_t item, unsigned lane, struct error *error) {
  while (team->gathered < item && item < team->first_failed)
    pthread_cond_wait(&team->changed, &team->lock);
  if (item > team->first_failed)
    return true;
  pthread_mutex_unlock(&team->lock);
  bool done = team->work->gather(team->work->context, item, lane, error);
  pthread_mutex_lock(&team->lock);
  team->gathered++;
  return done;
}

static void *run_lane(void *argument) {
  struct team *team = argument;
  const struct parallel_work *work = team->work;
  pthread_mutex_lock(&team->lock);
  unsigned lane = team->lanes++;
  while (team->begun < team->first_failed) {
    size_t item = team->begun++;
    pthread_mutex_unlock(&team->lock);
    struct error error;
    bool done = work->run(work->context, item, lane, &error);
    pthread_mutex_lock(&team->lock);
    done = done && (!work->gather || gather_in_turn(team, item, lane, &error));
    if (!done && item < team->first_failed) {
      team->first_failed = item;
      *team->error = error;
    }
    pthread_cond_broadcast(&team->changed);
  }
  pthread_mutex_unlock(&team->lock);
  return NULL;
}

bool parallel_run(unsigned threads, const struct parallel_work *work, struct error *error) {
  struct team team = {.work = work,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER,
                      .first_failed = work->count,
                      .error = error};
  pthread_t helpers[MOST_LANES];
  size_t wanted = min_u64(min_u64(threads, work->count), MOST_LANES);
  size_t started = 0;
  while (started + 1 < wanted && !pthread_create(&helpers[started], NULL, run_lane, &team))
    started++;
  run_lane(&team);
  while (started)
    pthread_join(helpers[--started], NULL);
  return team.first_failed == work->count;
}

struct step_list {
  parallel_step *const *steps;
  void *context;
};

static bool run_step(void *context, size_t item, unsigned lane, struct error *error) {
  (void)lane;
  const struct step_list *list = context;
  return list->steps[item](list->context, error);
}

bool parallel_steps(unsigned threads, parallel_step *const *steps, void *context,
                    struct error *error) {
  struct step_list list = {steps, context};
  struct parallel_work work = {.context = &list, .run = run_step};
  while (steps[work.count])
    work.count++;
  return parallel_run(threads, &work, error);
}
