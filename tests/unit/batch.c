// The parts of a batch that end-to-end tests cannot steer: faults on mappings, the memory budget,
// and cache entries of large files.
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/guard.h"
#include "coordinator/files/path.h"
#include "coordinator/files/version.h"
#include "coordinator/image/schedule.h"
#include "coordinator/source/deb/control.h"

#undef fail
#include <cmocka.h>

enum {
  FILE_SIZE = 1 << 20,
  NOTE_GROWTH = 150, // So that the later notes get slabs of their own.
  TASK_COUNT = 200,
  BUDGET = 100,
};

static int file_of(const void *data, size_t size) {
  int descriptor = memfd_create("test", 0);
  assert_int_equal(write(descriptor, data, size), size);
  return descriptor;
}

static uint8_t *random_bytes(struct arena *arena, size_t size, uint64_t seed) {
  uint8_t *data = arena_array(arena, size, 1);
  for (size_t i = 0; i < size; i++)
    data[i] = (uint8_t)next_random(&seed);
  return data;
}

static void truncated_mapping_reads_as_zeros(void **state) {
  (void)state;
  struct arena arena = {0};
  int file = file_of(memset(arena_array(&arena, FILE_SIZE, 1), 'x', FILE_SIZE), FILE_SIZE);
  const volatile char *mapping = mmap(NULL, FILE_SIZE, PROT_READ, MAP_PRIVATE, file, 0);
  assert_int_equal(mapping[FILE_SIZE - 1], 'x');
  assert_int_equal(ftruncate(file, 1), 0);
  mapping_guard_begin();
  assert_int_equal(mapping[FILE_SIZE - 1], 0);
  assert_int_equal(mapping[0], 'x');
  mapping_guard_end();
  munmap((void *)mapping, FILE_SIZE);
  close(file);
  arena_release(&arena);
}

static void cache_stores_only_the_difference(void **state) {
  (void)state;
  struct arena arena = {0};
  size_t output_size = FILE_SIZE + 777;
  uint8_t *output = random_bytes(&arena, output_size, 1);
  struct cached_files files = {.input = file_of(output, FILE_SIZE)};
  for (size_t i = 0; i < FILE_SIZE; i += 5000)
    output[i]++;
  files.output = file_of(output, output_size);
  files.debug_output = file_of("debug", strlen("debug"));
  struct cache cache = {mkdtemp(arena_text(&arena, P_tmpdir "/bfarm-test.XXXXXX")),
                        .capacity = UINT64_MAX};
  struct digest key = {1, 2};
  struct image_result result = {.status = STATUS_REWRITTEN, .wrote_debug_output = true};
  struct error error;
  assert_true(cache_store(&cache, key, &result, &files, &error));

  text_vector names;
  struct stat entry;
  assert_true(folder_list(&arena, cache.folder, &names));
  assert_int_equal(stat(path_join(&arena, cache.folder, names.items[0]), &entry), 0);
  assert_in_range(entry.st_size, 1, FILE_SIZE / 20);

  assert_int_equal(ftruncate(files.output, 0) | ftruncate(files.debug_output, 0), 0);
  assert_true(cache_restore(&cache, key, &files));
  uint8_t *restored = arena_array(&arena, output_size + 1, 1);
  assert_int_equal(pread(files.output, restored, output_size + 1, 0), output_size);
  assert_memory_equal(restored, output, output_size);
  assert_int_equal(pread(files.debug_output, restored, output_size, 0), strlen("debug"));

  assert_int_equal(pwrite(files.input, "other", strlen("other"), 1), strlen("other"));
  assert_false(cache_restore(&cache, key, &files));

  // A worker's crash is luck, and the next run may have more.
  vector_push(&arena, &result.skipped, (struct skipped_function){.reason = SKIP_WORKER_CRASH});
  key.low++;
  assert_true(cache_store(&cache, key, &result, &files, &error));
  assert_false(cache_find(&cache, key, &arena, &result));

  folder_remove(cache.folder);
  close(files.input);
  close(files.output);
  close(files.debug_output);
  arena_release(&arena);
}

struct load {
  _Atomic uint64_t in_use;
  atomic_bool overdrawn;
  atomic_int runs[TASK_COUNT];
  struct arena arena;
  const char *notes[TASK_COUNT];
};

static uint64_t task_memory(size_t task) {
  return task * 37 % (BUDGET + 20) + 1;
}

static void run_task(void *context, size_t task) {
  struct load *load = context;
  uint64_t memory = task_memory(task);
  uint64_t total = atomic_fetch_add(&load->in_use, memory) + memory;
  if (total > BUDGET && total != memory)
    load->overdrawn = true;
  usleep(100);
  load->runs[task]++;
  load->notes[task] = arena_format(&load->arena, "%*zu", (int)task * NOTE_GROWTH, task);
  load->in_use -= memory;
}

static void only_a_lone_task_exceeds_the_budget(void **state) {
  (void)state;
  struct messenger messenger = {.lock = PTHREAD_MUTEX_INITIALIZER};
  const struct workshop workshop = {&messenger, .jobs = 8, .memory_budget = BUDGET};
  pthread_mutex_t arena_lock = PTHREAD_MUTEX_INITIALIZER;
  struct load load = {.arena.lock = &arena_lock};
  struct schedule schedule = {"", run_task, .context = &load};
  for (size_t i = 0; i < TASK_COUNT; i++)
    schedule_add(&schedule, "", task_memory(i), &load.arena);
  schedule_run(&workshop, &schedule);
  assert_false(load.overdrawn);
  for (size_t i = 0; i < TASK_COUNT; i++) {
    assert_int_equal(load.runs[i], 1);
    assert_int_equal(strtoul(load.notes[i], NULL, 10), i);
  }
  arena_release(&load.arena);
}

static void a_new_extended_attribute_is_a_change(void **state) {
  (void)state;
  char path[] = P_tmpdir "/bfarm-version-XXXXXX";
  int file = mkstemp(path);
  struct stat status;
  struct digest digest;
  struct file_version version;
  struct error error;
  assert_int_equal(fstat(file, &status), 0);
  assert_true(file_digest_at(path, &digest, &error));
  assert_true(file_version_of(path, &status, digest, &version, &error));
  // File times are coarse. As if the status had been taken a while ago:
  version.changed--;
  bool is_same_at_first = file_unchanged(path, &status, &version);
  bool has_attribute = !fsetxattr(file, "user.note", "x", 1, 0);
  bool is_same_at_last = file_unchanged(path, &status, &version);
  close(file);
  unlink(path);
  assert_true(is_same_at_first);
  if (!has_attribute)
    skip();
  assert_false(is_same_at_last);
}

static void control_fields_are_kept_and_extended(void **state) {
  (void)state;
  struct arena arena = {0};
  assert_string_equal(control_rewrite("package: a\nSource: b (1)\nProvides: c,\n d\nVersion:2+b1 ",
                                      "+x", 5, &arena),
                      "package: a\nSource: b (1)\nProvides: c,\n d, a (= 2+b1)\nVersion: 2+b1+x\n");
  struct error error;
  assert_false(control_check("Package: a\nDescription: b\n Version: 1\n", &arena, &error));
  assert_string_equal(error.text, "it lacks a name or a version");
  arena_release(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(truncated_mapping_reads_as_zeros),
      cmocka_unit_test(cache_stores_only_the_difference),
      cmocka_unit_test(only_a_lone_task_exceeds_the_budget),
      cmocka_unit_test(a_new_extended_attribute_is_a_change),
      cmocka_unit_test(control_fields_are_kept_and_extended),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
