// The names that an RPM gives to build-ids follow the files that they stand for.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/texts.h"
#include "coordinator/source/rpm/build_ids.h"

#undef fail
#include <cmocka.h>

#define MAIN "usr/lib/.build-id/"
#define DEBUG "usr/lib/debug/.build-id/"

static struct rpm_file folder(const char *path) {
  return (struct rpm_file){path, .mode = S_IFDIR, .target = ""};
}

static struct rpm_file regular(const char *path, const char *replacement) {
  return (struct rpm_file){path, .mode = S_IFREG, .target = "", .replacement = replacement};
}

static struct rpm_file link_to(const char *path, const char *target) {
  return (struct rpm_file){path, .mode = S_IFLNK, .size = strlen(target), .target = target};
}

// Both images have the replacement of their name, and both move into the folder "cc".
static void expect_moved(struct rpm_file *items, size_t count, const char *expected) {
  struct packed_image images[] = {
      {.replacement = "one", .build_id = "aa11", .new_build_id = "cc3333"},
      {.replacement = "two", .build_id = "bb22", .new_build_id = "cc44"}};
  const struct package_contents contents = {.images = {images, COUNT_OF(images), 0}};
  struct arena arena = {0};
  rpm_file_vector files = {items, count, 0};
  build_ids_move_files(&files, &contents, &arena);
  text_vector lines = {0};
  vector_each (file, &files) {
    assert_int_equal(file->size, strlen(file->target));
    vector_push(&arena, &lines,
                arena_format(&arena, "%s%s%s", file->path, *file->target ? " " : "", file->target));
  }
  assert_string_equal(texts_join(&arena, &lines, lines.count, ", "), expected);
  arena_release(&arena);
}

static void a_copy_that_stays_keeps_its_link(void **state) {
  (void)state;
  struct rpm_file files[] = {regular("a", NULL),
                             regular("b", "one"),
                             regular("c", "two"),
                             folder(MAIN "aa"),
                             link_to(MAIN "aa/11", "../../../../a"),
                             link_to(MAIN "aa/11.1", "../../../../b"),
                             folder(MAIN "bb"),
                             link_to(MAIN "bb/22", "/c")};
  expect_moved(files, COUNT_OF(files),
               "a, b, c, " MAIN "aa, " MAIN "aa/11 ../../../../a, " MAIN "cc, " MAIN
               "cc/3333.1 ../../../../b, " MAIN "cc/44 /c");
}

static void both_links_of_a_debug_file_follow_it(void **state) {
  (void)state;
  struct rpm_file files[] = {folder(DEBUG "aa"), link_to(DEBUG "aa/11", "../../../.build-id/aa/11"),
                             link_to(DEBUG "aa/11.debug", "../../a.debug"),
                             regular("usr/lib/debug/a.debug", "one")};
  expect_moved(files, COUNT_OF(files),
               DEBUG "cc, " DEBUG "cc/3333 ../../../.build-id/cc/3333, " DEBUG
                     "cc/3333.debug ../../a.debug, usr/lib/debug/a.debug");
}

static void a_debug_file_in_the_place_of_its_link_moves(void **state) {
  (void)state;
  struct rpm_file files[] = {regular(DEBUG "bb/22.debug", "two")};
  expect_moved(files, COUNT_OF(files), DEBUG "cc/44.debug");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_copy_that_stays_keeps_its_link),
      cmocka_unit_test(both_links_of_a_debug_file_follow_it),
      cmocka_unit_test(a_debug_file_in_the_place_of_its_link_moves),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
