// The pool against real child processes: this executable, run as `worker`.
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "common/base/vector.h"
#include "coordinator/pool/pool.h"
#include "worker/serve.h"

#undef fail
#include <cmocka.h>

enum {
  ITEMS = 600,
  TROUBLED_ITEM = 123,
  MOST_WORKERS = 64,
};

enum trouble {
  NONE,
  SEGFAULT,
  ABORT,
  OVERFLOW_STACK,
  KILLED,
  ABORTED_FROM_OUTSIDE,
  EXIT_ZERO,
  STOP,
  SPIN,
  BLOCK,
  REFUSE,
  PRINT,
  AWAIT_ANOTHER_WORKER,
  TOIL, // Spends a second of CPU time.
};

struct order {
  uint64_t first;
  uint64_t count;
  uint64_t words; // In the answer to each item.
  uint64_t pause; // In microseconds.
  enum trouble trouble;
  const char *once; // If set, the trouble occurs only to whoever removes this file.
};
RECORD_TYPE(order, UNSIGNED_FIELD(order, first), UNSIGNED_FIELD(order, count),
            UNSIGNED_FIELD(order, words), UNSIGNED_FIELD(order, pause),
            UNSIGNED_FIELD(order, trouble), TEXT_FIELD(order, once));

static uint64_t answer_word(uint64_t item, uint64_t word) {
  return item * item + word % 7;
}

static void abort_from_outside(void) {
  pid_t worker = getpid();
  if (!fork())
    _exit(kill(worker, SIGABRT));
  for (;;)
    pause();
}

static int recurse(const volatile char *outer) {
  volatile char frame[1024] = {*outer};
  return *outer ? recurse(frame) + frame[1] : 0;
}

__attribute__((no_sanitize("undefined"))) static void make_trouble(enum trouble trouble) {
  volatile char *volatile nowhere = NULL;
  if (trouble == SEGFAULT)
    *nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference)
  if (trouble == ABORT)
    abort();
  if (trouble == OVERFLOW_STACK)
    recurse("deep");
  if (trouble == KILLED || trouble == STOP)
    raise(trouble == STOP ? SIGSTOP : SIGKILL);
  if (trouble == ABORTED_FROM_OUTSIDE)
    abort_from_outside();
  if (trouble == EXIT_ZERO)
    _exit(0);
  if (trouble == PRINT)
    dprintf(STDOUT_FILENO, "a stray line, and long enough to fill a header\n");
  if (trouble == BLOCK)
    pause();
  for (clock_t end = clock() + CLOCKS_PER_SEC; trouble == TOIL && clock() < end;) {
  }
  if (trouble == SPIN)
    for (;;) {
    }
}

// The troubled item is answered only once a later shard has been, which takes a second worker.
static void meet(const struct order *order) {
  if (order->first > TROUBLED_ITEM)
    unlink(order->once);
  else if (order->first + order->count > TROUBLED_ITEM)
    while (!access(order->once, F_OK))
      usleep(1000);
}

static bool handle(void *context, enum task_kind kind, struct bytes request, struct arena *arena,
                   struct buffer *reply, struct error *error) {
  (void)context;
  struct order order;
  if (kind != TASK_SCAN || !record_unpack(&order_type, request, arena, &order, error))
    return false;
  if (order.trouble == AWAIT_ANOTHER_WORKER) {
    meet(&order);
  } else if (TROUBLED_ITEM - order.first < order.count && (!order.once || !unlink(order.once))) {
    make_trouble(order.trouble);
    error_set(error, "item %d is bad", TROUBLED_ITEM);
    if (order.trouble == REFUSE)
      return false;
  }
  usleep((useconds_t)order.pause);
  buffer_integer(reply, (uint64_t)getpid(), sizeof(uint64_t));
  for (uint64_t item = order.first; item < order.first + order.count; item++)
    for (uint64_t word = 0; word < order.words; word++)
      buffer_integer(reply, answer_word(item, word), sizeof(uint64_t));
  return true;
}

// One pool_run(), and what came of it.
struct trial {
  struct order order;
  size_t items;
  bool unweighed;
  bool must_not_give_up;
  struct pool_client *client;

  bool completed;
  struct error error;
  uint64_t retries;
  unsigned accepted[ITEMS];
  unsigned given_up[ITEMS];
  size_t wrong_words;
  atomic_size_t shards;
  size_t open_shards;
  size_t most_open_shards;
  uint64_t workers[MOST_WORKERS];
  size_t worker_count;
};

static uint64_t weigh(void *context, size_t item) {
  const struct trial *trial = context;
  if (item == TROUBLED_ITEM && trial->order.trouble == TOIL)
    return 1 << 30;
  return item % 100 == 99 ? 1 << 20 : 1000;
}

static void request(void *context, size_t first, size_t count, struct buffer *out) {
  struct trial *trial = context;
  trial->order.first = first;
  trial->order.count = count;
  record_pack(&order_type, &trial->order, out);
  trial->most_open_shards = max_u64(trial->most_open_shards, ++trial->open_shards);
}

static void note_worker(struct trial *trial, uint64_t worker) {
  for (size_t i = 0; i < trial->worker_count; i++)
    if (trial->workers[i] == worker)
      return;
  if (trial->worker_count < MOST_WORKERS)
    trial->workers[trial->worker_count++] = worker;
}

static bool accept_reply(void *context, size_t first, size_t count, struct bytes reply,
                         struct error *error) {
  struct trial *trial = context;
  error_set(error, "a reply has %zu bytes", reply.size);
  if (reply.size != (1 + count * trial->order.words) * sizeof(uint64_t))
    return false;
  const uint8_t *next = reply.data;
  note_worker(trial, load_le(next, sizeof(uint64_t)));
  for (size_t item = first; item < first + count; item++) {
    trial->accepted[item]++;
    for (uint64_t word = 0; word < trial->order.words; word++) {
      next += sizeof(uint64_t);
      trial->wrong_words += load_le(next, sizeof(uint64_t)) != answer_word(item, word);
    }
  }
  trial->shards++;
  trial->open_shards--;
  return true;
}

static void give_up(void *context, size_t item) {
  ((struct trial *)context)->given_up[item]++;
}

static void *run_trial(void *context) {
  struct trial *trial = context;
  trial->items = trial->items ? trial->items : ITEMS;
  trial->order.words = trial->order.words ? trial->order.words : 1;
  struct work work = {.kind = TASK_SCAN,
                      .count = trial->items,
                      .context = trial,
                      .weigh = trial->unweighed ? NULL : weigh,
                      .request = request,
                      .accept = accept_reply,
                      .give_up = trial->must_not_give_up ? NULL : give_up};
  trial->completed = pool_run(trial->client, &work, &trial->retries, &trial->error);
  return NULL;
}

static struct pool *start(struct pool_settings settings) {
  struct error error;
  struct pool *pool = pool_start(&settings, &error);
  assert_non_null(pool);
  return pool;
}

// No child, dead or alive, may outlast its pool.
static void stop(struct pool *pool) {
  pool_stop(pool);
  assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static struct pool_statistics try_in_new_pool(struct pool_settings settings, struct trial *trial) {
  struct pool *pool = start(settings);
  trial->client = pool_join(pool);
  run_trial(trial);
  pool_leave(trial->client);
  struct pool_statistics statistics = pool_statistics(pool);
  stop(pool);
  return statistics;
}

static void expect_all_but(const struct trial *trial, size_t given_up) {
  if (!trial->completed)
    fail_msg("%s", trial->error.text);
  assert_int_equal(trial->wrong_words, 0);
  for (size_t item = 0; item < trial->items; item++) {
    assert_int_equal(trial->accepted[item], item != given_up);
    assert_int_equal(trial->given_up[item], item == given_up);
  }
}

static void expect_failure(const struct trial *trial, const char *words) {
  assert_false(trial->completed);
  if (!strstr(trial->error.text, words))
    fail_msg("\"%s\" lacks \"%s\"", trial->error.text, words);
  assert_int_equal(trial->given_up[TROUBLED_ITEM], 0);
}

static void workers_share_the_items_and_few_replies_wait(void **state) {
  (void)state;
  char once[] = "/tmp/bfarm-pool-XXXXXX";
  close(mkstemp(once));
  struct trial trial = {.order = {.trouble = AWAIT_ANOTHER_WORKER, .once = once}};
  try_in_new_pool((struct pool_settings){.workers = 2}, &trial);
  expect_all_but(&trial, SIZE_MAX);
  assert_int_equal(trial.retries, 0);
  assert_int_equal(trial.worker_count, 2);
  assert_in_range(trial.shards, 12, 40);
  assert_in_range(trial.most_open_shards, 4, 6);
}

static void workers_start_only_when_needed(void **state) {
  (void)state;
  struct trial trial = {.items = 3};
  assert_int_equal(try_in_new_pool((struct pool_settings){.workers = 16}, &trial).started_workers,
                   1);
  expect_all_but(&trial, SIZE_MAX);
}

static void large_replies_through_a_launcher_are_compressed(void **state) {
  (void)state;
  struct trial trial = {.order = {.words = 2000}};
  struct pool_statistics totals =
      try_in_new_pool((struct pool_settings){.workers = 3, .launcher = "env"}, &trial);
  expect_all_but(&trial, SIZE_MAX);
  assert_in_range(totals.received_bytes, 1, ITEMS * trial.order.words * sizeof(uint64_t) / 10);
}

static void only_the_faulting_item_is_given_up(void **state) {
  (void)state;
  const enum trouble faults[] = {SEGFAULT, ABORT, OVERFLOW_STACK};
  for (size_t i = 0; i < COUNT_OF(faults); i++) {
    struct trial trial = {.order = {.trouble = faults[i]}, .unweighed = i == 2};
    struct pool_statistics totals = try_in_new_pool((struct pool_settings){.workers = 2}, &trial);
    expect_all_but(&trial, TROUBLED_ITEM);
    assert_in_range(totals.faults, 3, trial.unweighed ? 3 : 12);
  }
}

static void a_fault_fails_work_that_cannot_give_up(void **state) {
  (void)state;
  struct trial trial = {.order = {.trouble = ABORT}, .unweighed = true, .must_not_give_up = true};
  try_in_new_pool((struct pool_settings){.workers = 2}, &trial);
  expect_failure(&trial, "crashed 3 times");
}

static void any_trouble_that_passes_costs_nothing(void **state) {
  (void)state;
  const enum trouble troubles[] = {SEGFAULT, KILLED, EXIT_ZERO, STOP, SPIN, BLOCK};
  for (size_t i = 0; i < COUNT_OF(troubles); i++) {
    char once[] = "/tmp/bfarm-pool-XXXXXX";
    close(mkstemp(once));
    struct trial trial = {.order = {.trouble = troubles[i], .once = once}};
    struct pool_settings settings = {.workers = 2};
    settings.silence_limit = troubles[i] == STOP ? 1000 : 0;
    settings.shard_limit = troubles[i] == SPIN || troubles[i] == BLOCK ? 100 : 0;
    try_in_new_pool(settings, &trial);
    expect_all_but(&trial, SIZE_MAX);
    assert_true(trial.retries > 0);
  }
}

static void lasting_losses_fail_the_work_and_skip_nothing(void **state) {
  (void)state;
  const enum trouble troubles[] = {KILLED, ABORTED_FROM_OUTSIDE, EXIT_ZERO, SPIN};
  for (size_t i = 0; i < COUNT_OF(troubles); i++) {
    struct trial trial = {.order = {.trouble = troubles[i]}};
    try_in_new_pool((struct pool_settings){.workers = 2, .shard_limit = 100}, &trial);
    expect_failure(&trial, "workers keep being lost");
  }
}

static void a_heavy_item_gets_more_time(void **state) {
  (void)state;
  struct trial trial = {.order = {.trouble = TOIL}};
  try_in_new_pool((struct pool_settings){.workers = 2, .shard_limit = 100}, &trial);
  expect_all_but(&trial, SIZE_MAX);
}

static void an_error_fails_its_work_alone(void **state) {
  (void)state;
  struct pool *pool = start((struct pool_settings){.workers = 2});
  struct trial bad = {.order = {.trouble = REFUSE, .pause = 1000}, .client = pool_join(pool)};
  struct trial good = {.order = {.trouble = PRINT}, .client = bad.client};
  run_trial(&bad);
  run_trial(&good);
  expect_failure(&bad, "item 123 is bad");
  expect_all_but(&good, SIZE_MAX);
  assert_int_equal(pool_statistics(pool).lost_workers, 0);
  pool_leave(bad.client);
  stop(pool);
}

// Like srun for a dead node, this launcher exits with 0 whatever became of the worker.
static void faults_are_seen_through_a_launcher(void **state) {
  (void)state;
  struct trial trial = {.order = {.trouble = SEGFAULT}};
  const char *launcher = "launch() { \"$@\" | cat; }; launch";
  try_in_new_pool((struct pool_settings){.workers = 2, .launcher = launcher}, &trial);
  expect_all_but(&trial, TROUBLED_ITEM);
}

static void a_launcher_that_talks_is_quoted(void **state) {
  (void)state;
  struct trial trial = {0};
  const char *launcher = "echo Welcome to the cluster, user;";
  try_in_new_pool((struct pool_settings){.workers = 2, .launcher = launcher}, &trial);
  expect_failure(&trial, "Welcome to the cluster");
}

static void a_queued_launcher_holds_nothing_up(void **state) {
  (void)state;
  char once[] = "/tmp/bfarm-pool-XXXXXX";
  close(mkstemp(once));
  char launcher[128];
  snprintf(launcher, sizeof launcher, "rm %s || exec sleep 1000;", once);
  struct trial trial = {0};
  try_in_new_pool((struct pool_settings){.workers = 3, .launcher = launcher}, &trial);
  expect_all_but(&trial, SIZE_MAX);
  assert_int_equal(trial.worker_count, 1);
}

static void a_small_client_overtakes_a_large_one_which_is_then_cancelled(void **state) {
  (void)state;
  struct pool *pool = start((struct pool_settings){.workers = 2});
  struct pool_client *large_client = pool_join(pool);
  struct trial large[4];
  pthread_t threads[COUNT_OF(large)];
  for (size_t i = 0; i < COUNT_OF(large); i++) {
    large[i] = (struct trial){.order = {.pause = 10000}, .unweighed = true, .client = large_client};
    assert_int_equal(pthread_create(&threads[i], NULL, run_trial, &large[i]), 0);
  }
  while (!pool_statistics(pool).answered_shards)
    usleep(1000);
  struct trial small = {.order = {.pause = 10000}, .unweighed = true, .items = 20};
  small.client = pool_join(pool);
  run_trial(&small);
  expect_all_but(&small, SIZE_MAX);

  pool_cancel(large_client);
  for (size_t i = 0; i < COUNT_OF(large); i++) {
    pthread_join(threads[i], NULL);
    expect_failure(&large[i], "cancelled");
  }
  run_trial(&large[0]);
  expect_failure(&large[0], "cancelled");
  pool_leave(large_client);
  pool_leave(small.client);
  stop(pool);
}

// Workers crash on purpose here, and are to do so quietly.
static void silence_children(void) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  setenv("ASAN_OPTIONS", "handle_segv=0", true);
}

int main(int argc, char **argv) {
  if (argc == 2 && !strcmp(argv[1], "worker"))
    return serve_tasks(handle, NULL);
  silence_children();
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(workers_share_the_items_and_few_replies_wait),
      cmocka_unit_test(workers_start_only_when_needed),
      cmocka_unit_test(large_replies_through_a_launcher_are_compressed),
      cmocka_unit_test(only_the_faulting_item_is_given_up),
      cmocka_unit_test(a_fault_fails_work_that_cannot_give_up),
      cmocka_unit_test(any_trouble_that_passes_costs_nothing),
      cmocka_unit_test(lasting_losses_fail_the_work_and_skip_nothing),
      cmocka_unit_test(a_heavy_item_gets_more_time),
      cmocka_unit_test(an_error_fails_its_work_alone),
      cmocka_unit_test(faults_are_seen_through_a_launcher),
      cmocka_unit_test(a_launcher_that_talks_is_quoted),
      cmocka_unit_test(a_queued_launcher_holds_nothing_up),
      cmocka_unit_test(a_small_client_overtakes_a_large_one_which_is_then_cancelled),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
