#include "common/unwind/frames.h"

#include "common/unwind/pointers.h"

enum {
  // Few real FDEs are shorter, so one reservation nearly always holds them all.
  SHORT_FDE_SIZE = 32,
};

static bool read_augmentation(struct cursor *record, uint64_t origin, struct cie *cie) {
  // In .debug_frame, assemblers write the letters that have no data without a 'z'.
  cie->has_augmentation_data = cie->augmentation.size && cie->augmentation.data[0] == 'z';
  struct cursor data = cursor_take(record, cie->has_augmentation_data ? cursor_uleb(record) : 0);
  for (size_t i = cie->has_augmentation_data; i < cie->augmentation.size; i++) {
    switch (cie->augmentation.data[i]) {
    case 'R':
      cie->address_encoding = cursor_u8(&data);
      break;
    case 'L':
      cie->lsda_encoding = cursor_u8(&data);
      break;
    case 'P':
      cie->personality_encoding = cursor_u8(&data);
      cie->personality_field = (uint32_t)data.offset;
      cie->personality = pointer_read(&data, cie->personality_encoding, origin);
      break;
    case 'S':
      cie->is_signal_frame = true;
      break;
    case 'B': // AArch64: return addresses are signed with the B key.
    case 'G': // AArch64: the frame has memory tags.
      break;
    default:
      return false;
    }
  }
  record->failed |= data.failed;
  return true;
}

static bool read_cie(struct cursor *record, size_t offset, struct arena *arena,
                     struct frames *frames, struct error *error) {
  struct cie cie = {.offset = offset,
                    .personality_encoding = DW_EH_PE_omit,
                    .address_encoding = DW_EH_PE_absptr,
                    .lsda_encoding = DW_EH_PE_omit,
                    .record = {record->data + offset, record->size - offset}};
  uint8_t version = cursor_u8(record);
  cie.augmentation = text_bytes(cursor_text(record));
  if (version == 4)
    cursor_bytes(record, 2); // The sizes of an address and of a segment selector.
  else if (version != 1 && version != 3)
    return fail(error, "%s has a CIE of unknown version %u at offset %#zx", frames->name, version,
                offset);
  cie.code_alignment = cursor_uleb(record);
  cie.data_alignment = cursor_sleb(record);
  cie.return_register = version == 1 ? cursor_u8(record) : cursor_uleb(record);
  if (!read_augmentation(record, frames->address, &cie))
    return fail(error, "%s has a CIE of unknown augmentation at offset %#zx", frames->name, offset);
  cie.program = cursor_bytes(record, cursor_left(record));
  vector_push(arena, &frames->cies, cie);
  return cursor_check(record, error);
}

// Linkers leave the FDEs of discarded sections behind with a null or a tombstone for an address.
static bool is_discarded(const struct fde *fde) {
  return !fde->address || !fde->size || fde->address + fde->size < fde->address;
}

static bool read_fde(struct cursor *record, size_t offset, uint64_t cie_offset, struct arena *arena,
                     struct frames *frames, struct error *error) {
  const struct cie *cie = vector_find(&frames->cies, cie_offset);
  if (!cie)
    return fail(error, "%s has an FDE without a CIE at offset %#zx", frames->name, offset);

  struct fde fde = {.offset = (uint32_t)offset, .cie = (uint32_t)(cie - frames->cies.items)};
  fde.address = pointer_read(record, cie->address_encoding, frames->address);
  fde.size = pointer_read(record, cie->address_encoding & POINTER_FORMAT, 0);
  if (cie->has_augmentation_data) {
    struct cursor data = cursor_take(record, cursor_uleb(record));
    if (cie->lsda_encoding != DW_EH_PE_omit && cursor_left(&data))
      fde.lsda = pointer_read(&data, cie->lsda_encoding, frames->address);
    record->failed |= data.failed;
  }
  fde.program = cursor_bytes(record, cursor_left(record));
  if (!is_discarded(&fde))
    vector_push(arena, &frames->fdes, fde);
  return cursor_check(record, error);
}

bool frames_parse(struct bytes bytes, uint64_t address, struct arena *arena, struct frames *frames,
                  struct error *error) {
  *frames = (struct frames){.name = ".eh_frame", .address = address, .bytes = bytes};
  if (bytes.size > INT32_MAX)
    return fail(error, ".eh_frame is larger than 2 GiB");
  vector_reserve(arena, &frames->fdes, bytes.size / SHORT_FDE_SIZE);
  struct cursor section = cursor_over(bytes, ".eh_frame");
  while (cursor_left(&section) >= sizeof(uint32_t)) {
    size_t offset = section.offset;
    uint32_t length = cursor_u32(&section);
    // A terminator may be missing, or be followed by records that .eh_frame_hdr still lists.
    if (!length)
      continue;
    struct cursor record = cursor_take(&section, length);
    uint64_t id_offset = record.offset;
    uint32_t id = cursor_u32(&record);
    if (!cursor_check(&record, error))
      return false;
    if (!(id ? read_fde(&record, offset, id_offset - id, arena, frames, error)
             : read_cie(&record, offset, arena, frames, error)))
      return false;
  }
  vector_sort(&frames->fdes);
  frames->directory = vector_directory(arena, &frames->fdes);
  return true;
}

// Unlike .eh_frame, it may have 64-bit lengths, marks a CIE with all ones, and names an FDE's CIE
// by its offset in the section, which may be a later one.
static bool read_debug_records(bool wants_cies, struct arena *arena, struct frames *frames,
                               struct error *error) {
  struct cursor section = cursor_over(frames->bytes, frames->name);
  while (cursor_left(&section) >= sizeof(uint32_t)) {
    size_t offset = section.offset;
    uint32_t length = cursor_u32(&section);
    if (!length)
      continue;
    bool is_long = length == UINT32_MAX;
    struct cursor record = cursor_take(&section, is_long ? cursor_u64(&section) : length);
    uint64_t id = is_long ? cursor_u64(&record) : cursor_u32(&record);
    bool is_cie = id == (is_long ? UINT64_MAX : UINT32_MAX);
    if (!cursor_check(&record, error))
      return false;
    if (is_cie == wants_cies && !(is_cie ? read_cie(&record, offset, arena, frames, error)
                                         : read_fde(&record, offset, id, arena, frames, error)))
      return false;
  }
  return true;
}

bool debug_frames_parse(struct bytes bytes, struct arena *arena, struct frames *frames,
                        struct error *error) {
  *frames = (struct frames){.name = DEBUG_FRAME_SECTION, .bytes = bytes};
  if (bytes.size > INT32_MAX)
    return fail(error, "%s is larger than 2 GiB", frames->name);
  if (!read_debug_records(true, arena, frames, error) ||
      !read_debug_records(false, arena, frames, error))
    return false;
  vector_sort(&frames->fdes);
  frames->directory = vector_directory(arena, &frames->fdes);
  return true;
}

bool frames_read(const struct image *image, struct arena *arena, struct frames *frames,
                 struct error *error) {
  const struct section *section = image_section_named(image, ".eh_frame");
  if (!section)
    return frames_parse((struct bytes){0}, 0, arena, frames, error);
  return frames_parse(section->bytes, section->header.sh_addr, arena, frames, error);
}

const struct fde *frames_find(const struct frames *frames, uint64_t address) {
  const struct fde *fde = directory_floor(&frames->directory, &frames->fdes, address);
  return fde && address - fde->address < fde->size ? fde : NULL;
}

static struct bytes without_padding(struct bytes program) {
  while (program.size && !program.data[program.size - 1])
    program.size--;
  return program;
}

bool programs_equal(struct bytes a, struct bytes b) {
  return bytes_equal(without_padding(a), without_padding(b));
}

bool cies_equal(const struct cie *a, const struct cie *b) {
  return a->code_alignment == b->code_alignment && a->data_alignment == b->data_alignment &&
         a->return_register == b->return_register && a->personality == b->personality &&
         a->personality_encoding == b->personality_encoding &&
         a->lsda_encoding == b->lsda_encoding && bytes_equal(a->augmentation, b->augmentation) &&
         programs_equal(a->program, b->program);
}
