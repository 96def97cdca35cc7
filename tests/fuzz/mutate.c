// mutate COUNT SEED-FILE...: gives a fuzz target each file, and COUNT damaged copies of it, the
// same on every run. It prints how many of the files, and of the copies, were accepted.
#include <stdio.h>
#include <stdlib.h>

#include "common/base/file.h"
#include "common/base/numbers.h"
#include "tests/fuzz/targets.h"

enum {
  MOST_CHANGES = 4,
  ONE_CUT_IN = 8,
};

// The copy is allocated at its exact size, so that a sanitizer sees any read beyond it.
static bool try_damaged(struct bytes seed, uint64_t *random) {
  static const uint8_t extremes[] = {0, 1, 0x7f, 0x80, 0xff};
  size_t size = next_random(random) % ONE_CUT_IN ? seed.size : 1 + next_random(random) % seed.size;
  uint8_t *copy = malloc(size);
  if (!copy)
    abort();
  memcpy(copy, seed.data, size);
  for (uint64_t left = 1 + next_random(random) % MOST_CHANGES; left; left--) {
    uint64_t choice = next_random(random);
    copy[next_random(random) % size] =
        choice % 2 ? extremes[choice / 2 % COUNT_OF(extremes)] : (uint8_t)(choice / 2);
  }
  bool accepted = fuzz_once((struct bytes){copy, size});
  free(copy);
  return accepted;
}

int main(int count, char **arguments) {
  unsigned long seeds = 0;
  unsigned long copies = 0;
  for (int i = 2; i < count; i++) {
    struct mapped_file file;
    struct error error;
    if (!file_map(arguments[i], &file, &error) || !file.bytes.size)
      return EXIT_FAILURE;
    seeds += fuzz_once(file.bytes);
    uint64_t random = 0;
    for (unsigned long left = strtoul(arguments[1], NULL, 10); left; left--)
      copies += try_damaged(file.bytes, &random);
    file_unmap(&file);
  }
  printf("%lu %lu\n", seeds, copies);
  return EXIT_SUCCESS;
}
