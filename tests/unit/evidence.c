// Which addresses the search for evidence follows, in a copy of this test's own executable.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "worker/evidence/values.h"

#undef fail
#include <cmocka.h>

static char lisp_heap[256] = {1};
extern const Elf64_Ehdr __ehdr_start;

static enum interest interest_at(const struct slots *slots, uintptr_t pointer) {
  uint64_t address = pointer - (uintptr_t)&__ehdr_start + slots->image_start;
  return interest_in(&(struct outlook){.slots = slots}, address);
}

static int copy_with_executable_data(void) {
  struct image image;
  struct error error;
  assert_true(image_open("/proc/self/exe", &image, &error));
  const struct section *data = image_section_named(&image, ".data");
  Elf64_Shdr header = data->header;
  header.sh_flags |= SHF_EXECINSTR;
  uint64_t place = image.header.e_shoff + (size_t)(data - image.sections.items) * sizeof header;
  int copy = memfd_create("image", 0);
  assert_true(file_write_at(copy, 0, image.file.bytes, &error));
  assert_true(
      file_write_at(copy, place, (struct bytes){(uint8_t *)&header, sizeof header}, &error));
  image_close(&image);
  return copy;
}

// Each use of a variable there would otherwise get a thorough walk.
static void executable_data_is_not_followed(void **state) {
  (void)state;
  int copy = copy_with_executable_data();
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
  struct image_name name = {.path = path};
  struct input input;
  struct slots slots;
  struct error error;
  assert_true(file_digest(copy, &name.digest, &error));
  assert_true(input_open(&name, &input, &error));
  assert_true(input_find_regions(&input, &error));
  slots_read(&input, &slots);
  assert_int_equal(interest_at(&slots, (uintptr_t)interest_in), INTEREST_CODE);
  assert_int_equal(interest_at(&slots, (uintptr_t)lisp_heap + 64), INTEREST_NONE);
  input_close(&input);
  close(copy);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(executable_data_is_not_followed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
