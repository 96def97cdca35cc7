// The ELF reader on this test's own executable, whole and damaged.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "common/elf/symbols.h"

#undef fail
#include <cmocka.h>

enum {
  DAMAGE_ROUNDS = 1500,
};

extern const Elf64_Ehdr __ehdr_start;

// A copy of the executable that can be changed.
struct subject {
  struct image original;
  int copy;
  char path[32];
};

static int set_up(void **state) {
  static struct subject subject;
  struct error error;
  *state = &subject;
  subject.copy = memfd_create("image", 0);
  snprintf(subject.path, sizeof subject.path, "/proc/self/fd/%d", subject.copy);
  return !image_open("/proc/self/exe", &subject.original, &error) ||
         !file_write_at(subject.copy, 0, subject.original.file.bytes, &error);
}

static int tear_down(void **state) {
  struct subject *subject = *state;
  image_close(&subject->original);
  return close(subject->copy);
}

static void relocations_match_what_the_loader_did(void **state) {
  const struct image *image = &((struct subject *)*state)->original;
  if (!image->position_independent)
    skip();
  struct arena arena = {0};
  struct error error;
  relocation_vector relocations;
  assert_true(image_relocations(image, &arena, &relocations, &error));
  const uint8_t *base = (const uint8_t *)&__ehdr_start;
  size_t checked = 0;
  vector_each (relocation, &relocations) {
    if (relocation->kind != RELOCATION_RELATIVE || !image_is_constant(image, relocation->slot, 8))
      continue;
    assert_int_equal(load_le(base + relocation->slot, 8), (uintptr_t)base + relocation->value);
    checked++;
  }
  assert_true(checked > 0);
  arena_release(&arena);
}

// Opens the copy and reads all that the view offers. Returns whether all of it was sound.
static bool read_everything(const char *path, struct error *error) {
  struct image image;
  if (!image_open(path, &image, error))
    return false;
  const struct bytes file = image.file.bytes;
  vector_each (section, &image.sections) {
    if (section->bytes.size)
      assert_in_range(section->bytes.size, 1,
                      file.size - (size_t)(section->bytes.data - file.data));
  }
  symbol_vector symbols;
  relocation_vector relocations;
  image_notes(&image, &image.arena);
  bool sound = image_symbols(&image, SHT_DYNSYM, &image.arena, &symbols, error) &&
               image_relocations(&image, &image.arena, &relocations, error);
  image_close(&image);
  return sound;
}

static void damaged_headers_are_reported_or_harmless(void **state) {
  struct subject *subject = *state;
  const struct image *image = &subject->original;
  const Elf64_Phdr *dynamic = image_segment_of_type(image, PT_DYNAMIC);
  const uint64_t areas[][2] = {
      {0, 4096},
      {image->header.e_shoff, image->sections.count * sizeof(Elf64_Shdr)},
      {dynamic->p_offset, dynamic->p_filesz},
  };
  uint64_t random = 1;
  unsigned rejected = 0;
  for (unsigned round = 0; round < DAMAGE_ROUNDS; round++) {
    const uint64_t *area = areas[round % COUNT_OF(areas)];
    off_t offset = (off_t)(area[0] + next_random(&random) % area[1]);
    uint8_t noise = (uint8_t)next_random(&random);
    struct error error = {0};
    assert_int_equal(pwrite(subject->copy, &noise, 1, offset), 1);
    if (!read_everything(subject->path, &error)) {
      assert_string_not_equal(error.text, "");
      rejected++;
    }
    assert_int_equal(pwrite(subject->copy, image->file.bytes.data + offset, 1, offset), 1);
  }
  assert_in_range(rejected, DAMAGE_ROUNDS / 20, DAMAGE_ROUNDS / 2);
}

static void every_truncation_is_reported(void **state) {
  struct subject *subject = *state;
  struct error error;
  assert_true(read_everything(subject->path, &error));
  for (size_t size = subject->original.file.bytes.size - 1; size >= SELFMAG; size = size * 2 / 3) {
    assert_int_equal(ftruncate(subject->copy, (off_t)size), 0);
    assert_false(read_everything(subject->path, &error));
    assert_non_null(strstr(error.text, "truncated"));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(relocations_match_what_the_loader_did),
      cmocka_unit_test(damaged_headers_are_reported_or_harmless),
      cmocka_unit_test(every_truncation_is_reported),
  };
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
