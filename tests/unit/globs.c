// The index of globs misses no match, and offers few candidates however many globs there are.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fnmatch.h>
#include <string.h>

#include "coordinator/manifest/globs.h"

static const char *random_text(struct arena *arena, uint64_t *state, const char *const *pieces,
                               size_t count) {
  const char *text = "";
  do {
    *state = *state * 6364136223846793005U + 1;
    text = arena_format(arena, "%s%s", text, pieces[(*state >> 33) % count]);
  } while (*state >> 62);
  return text;
}

static bool is_listed(const index_vector *candidates, size_t number) {
  vector_each (candidate, candidates)
    if (*candidate == number)
      return true;
  return false;
}

static void misses_no_match(void **unused) {
  (void)unused;
  static const char *const pieces[] = {"a",    "b",    "/",           "\xe9",  "]", "[",
                                       "\\",   "!",    "*",           "*",     "?", "[ab]",
                                       "[!a]", "[]a]", "[[:alpha:]]", "[\\]a]"};
  const size_t plain_pieces = 8;
  struct arena arena = {0};
  uint64_t state = 1;
  text_vector globs = {0};
  for (size_t i = 0; i < 2000; i++)
    vector_push(&arena, &globs, random_text(&arena, &state, pieces, COUNT_OF(pieces)));
  glob_index index = glob_index_build(&globs, &arena);
  size_t matches = 0;
  for (size_t i = 0; i < 500; i++) {
    const char *name = random_text(&arena, &state, pieces, plain_pieces);
    index_vector candidates = {0};
    glob_index_find(&index, name, &arena, &candidates);
    for (size_t number = 0; number < globs.count; number++) {
      const char *glob = globs.items[number];
      if (strcmp(glob, name) != 0 && fnmatch(glob, name, FNM_LEADING_DIR))
        continue;
      matches++;
      if (!is_listed(&candidates, number))
        fail_msg("%s was not offered for %s", glob, name);
    }
  }
  assert_true(matches > 10000);
  arena_release(&arena);
}

static void offers_few_candidates(void **unused) {
  (void)unused;
  static const char *const forms[][2] = {{"usr/lib/libx", ".so.1"}, {"libx", ".so*"},
                                         {"*/libx", ".*"},          {"usr/lib/*x", "?so.[0-9]"},
                                         {"usr/lib/[l]ibx", "*"},   {"usr/lib/libx", "\\.so.1"}};
  const size_t count = 20000;
  for (size_t form = 0; form < COUNT_OF(forms); form++) {
    struct arena arena = {0};
    text_vector globs = {0};
    for (size_t i = 0; i < count; i++)
      vector_push(&arena, &globs,
                  arena_format(&arena, "%s%zu%s", forms[form][0], i, forms[form][1]));
    glob_index index = glob_index_build(&globs, &arena);
    for (size_t i = 0; i < count; i++) {
      index_vector candidates = {0};
      glob_index_find(&index, arena_format(&arena, "usr/lib/libx%zu.so.1", i), &arena, &candidates);
      assert_true(is_listed(&candidates, i));
      assert_in_range(candidates.count, 1, strlen("20000"));
    }
    arena_release(&arena);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(misses_no_match),
      cmocka_unit_test(offers_few_candidates),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
