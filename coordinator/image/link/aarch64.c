// Linking for AArch64.

#include "common/arch/aarch64/encoding.h"
#include "common/base/cursor.h"
#include "common/base/elf_numbers.h"
#include "coordinator/image/link/target.h"

#define JUMP_MASK 0x03ffffffU
#define PAGE_MASK 0x60ffffe0U
#define LOW_12_MASK 0x003ffc00U

static bool store_field(uint8_t *code, uint32_t mask, uint32_t bits) {
  store_le(code, (a64_word(code) & ~mask) | (bits & mask), A64_SIZE);
  return true;
}

static bool aim_branch(uint8_t *code, uint64_t address, uint64_t value) {
  int64_t distance = (int64_t)(value - address);
  return fits_signed(distance, 28) && distance % A64_SIZE == 0 &&
         store_field(code, JUMP_MASK, (uint32_t)(distance / A64_SIZE));
}

static bool aim_page(uint8_t *code, uint64_t address, uint64_t value) {
  int64_t pages = ((int64_t)value >> 12) - ((int64_t)address >> 12);
  uint32_t bits = (uint32_t)pages & 0x1fffff;
  return fits_signed(pages, 21) && store_field(code, PAGE_MASK, bits << 29 | bits >> 2 << 5);
}

static bool aim_low_12(uint8_t *code, uint64_t value, unsigned shift) {
  uint32_t offset = value % A64_PAGE;
  return shift <= 4 && offset >> shift << shift == offset &&
         store_field(code, LOW_12_MASK, offset >> shift << 10);
}

static bool aim_veneer(uint8_t *code, uint64_t address, uint64_t value) {
  return aim_page(code, address, value) && aim_low_12(code + A64_SIZE, value, 0);
}

// A call stays last, so that it returns to the same place.
static bool aim_far(uint8_t *code, uint64_t address, uint64_t value) {
  bool is_call = a64_rd(a64_word(code)) == A64_LR;
  uint32_t words[] = {is_call ? A64_NOP : A64_B, A64_NOP, is_call ? A64_BL : A64_NOP};
  size_t branch = is_call ? A64_VENEER_SIZE - A64_SIZE : 0;
  if (!aim_branch((uint8_t *)words + branch, address + branch, value))
    return aim_veneer(code, address, value);
  memcpy(code, words, sizeof(words));
  return true;
}

static bool apply_fixup(const struct fixup *fixup, uint8_t *field, uint64_t address,
                        uint64_t value) {
  switch (fixup->kind) {
  case FIXUP_A64_BRANCH:
    return aim_branch(field, address, value);
  case FIXUP_A64_PAGE:
    return aim_page(field, address, value);
  case FIXUP_A64_LOW_12:
    return aim_low_12(field, value, fixup->flags);
  case FIXUP_A64_FAR:
    return aim_far(field, address, value);
  default:
    return false;
  }
}

// Indirect calls may land on an instruction that signs the return address. The copy signs it, and
// it must be signed once, so the old entry keeps only the landing.
static uint32_t landing_marker_for(uint32_t word) {
  if (word == A64_PACIASP || word == A64_PACIBSP)
    return A64_BTI_C;
  return word == A64_BTI_C || word == A64_BTI_J || word == A64_BTI_JC ? word : 0;
}

static size_t patch_entry(const uint8_t *original, uint64_t address, size_t room, uint64_t copy,
                          uint8_t *patch) {
  if (room < A64_SIZE)
    return 0;
  uint32_t marker = landing_marker_for(a64_word(original));
  size_t jump = marker ? A64_SIZE : 0;
  store_le(patch, marker, A64_SIZE);
  store_le(patch + jump, A64_B, A64_SIZE);
  bool fits = jump + A64_SIZE <= room && aim_branch(patch + jump, address + jump, copy);
  return fits ? jump + A64_SIZE : 0;
}

// Workers give room for a veneer only in an image that does not pass x17 to functions.
static size_t patch_far_entry(const uint8_t *original, uint64_t address, size_t room, uint64_t copy,
                              uint8_t *patch) {
  size_t size = patch_entry(original, address, room, copy, patch);
  if (size || room < A64_VENEER_SIZE)
    return size;
  uint32_t marker = landing_marker_for(a64_word(original));
  size_t veneer = marker ? A64_SIZE : 0;
  size = veneer + A64_VENEER_SIZE;
  store_le(patch, marker, A64_SIZE);
  a64_write_veneer(patch + veneer, false);
  return size <= room && aim_veneer(patch + veneer, address + veneer, copy) ? size : 0;
}

// Only the page of an address, which is all that an `adrp` forms.
static size_t patch_address(const uint8_t *original, uint64_t address, uint64_t target,
                            uint8_t *patch) {
  memcpy(patch, original, A64_SIZE);
  return a64_is_adrp(a64_word(original)) && aim_page(patch, address, target) ? A64_SIZE : 0;
}

static size_t patch_call(const uint8_t *original, uint64_t address, uint64_t target,
                         uint8_t *patch) {
  uint32_t operation = a64_word(original) & ~JUMP_MASK;
  store_le(patch, operation, A64_SIZE);
  bool is_plain = operation == A64_BL || operation == A64_B;
  return is_plain && aim_branch(patch, address, target) ? A64_SIZE : 0;
}

static void fill_with_traps(uint8_t *code, size_t size) {
  memset(code, 0, size); // udf #0
}

static bool is_branch(uint32_t word) {
  return (word & 0x7c000000) == A64_B || (word & 0x7c000000) == 0x34000000 ||
         (word & 0xfe000000) == 0x54000000 || (word & 0xfe000000) == 0xd6000000;
}

static uint32_t word_or_zero(struct bytes code, size_t offset) {
  return offset + A64_SIZE <= code.size ? a64_word(code.data + offset) : 0;
}

static bool uses_page(uint32_t word, uint32_t adrp) {
  return a64_has_unsigned_offset(word) && a64_rn(word) == a64_rd(adrp);
}

// Cortex-A53 erratum 843419: an adrp in the last two words of a 4 KiB page, a load or store, at
// most one other instruction that is no branch, and an access based on that adrp may go to a wrong
// address. This takes any load or store for the second, which is wider than the erratum.
static bool starts_erratum(struct bytes code, size_t offset) {
  uint32_t words[4];
  for (size_t i = 0; i < COUNT_OF(words); i++)
    words[i] = word_or_zero(code, offset + i * A64_SIZE);
  return a64_is_adrp(words[0]) && a64_is_load_or_store(words[1]) &&
         (uses_page(words[2], words[0]) || (!is_branch(words[2]) && uses_page(words[3], words[0])));
}

static bool may_place(struct bytes code, uint64_t address) {
  for (size_t page_end = A64_PAGE - address % A64_PAGE; page_end < code.size + A64_SIZE;
       page_end += A64_PAGE)
    for (size_t back = A64_SIZE; back <= 2 * (size_t)A64_SIZE && back <= page_end; back += A64_SIZE)
      if (starts_erratum(code, page_end - back))
        return false;
  return true;
}

static bool enforces_bti(const struct image *image, struct arena *arena) {
  note_vector notes = image_notes(image, arena);
  vector_each (note, &notes) {
    if (note->type != NT_GNU_PROPERTY_TYPE_0 || strcmp(note->owner, "GNU") != 0)
      continue;
    struct cursor properties = cursor_over(note->content, "the GNU properties");
    while (cursor_left(&properties)) {
      uint32_t type = cursor_u32(&properties);
      struct cursor value =
          cursor_take(&properties, align_up(cursor_u32(&properties), sizeof(uint64_t)));
      if (type == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
        return cursor_u32(&value) & GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
    }
  }
  return false;
}

static bool adapt(struct link_target *target, const struct image *image,
                  const struct recipe *recipe, struct arena *arena, struct error *reason) {
  if (!a64_is_far(image, recipe->growth_percent))
    return true;
  target->patch_entry = patch_far_entry;
  return !enforces_bti(image, arena) ||
         fail(reason, "its code and .bss put the copies beyond the 128 MiB that a branch reaches, "
                      "and BTI forbids the veneers that would bridge that");
}

// The last byte of each is not a part of it.
static const uint8_t runtime[] = {
#include "coordinator/image/link/runtime/aarch64.inc"
    0};
static const uint8_t index_code[] = {
#include "coordinator/image/link/runtime/aarch64-index.inc"
    0};
static const uint8_t index_frames[] = {
#include "coordinator/image/link/runtime/aarch64-index-frames.inc"
    0};

const struct link_target aarch64_link_target = {
    .machine = EM_AARCH64,
    .instruction_alignment = A64_SIZE,
    .longest_neutral_patch = A64_SIZE,
    .runtime = {runtime, sizeof runtime - 1},
    .index_code = {index_code, sizeof index_code - 1},
    .index_frames = {index_frames, sizeof index_frames - 1},
    .adapt = adapt,
    .apply_fixup = apply_fixup,
    .patch_entry = patch_entry,
    .patch_address = patch_address,
    .patch_call = patch_call,
    .fill_with_traps = fill_with_traps,
    .may_place = may_place,
};
