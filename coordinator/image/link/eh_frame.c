// The input's records are written anew, since their pointers count from their own place: first
// all CIEs, then the old FDEs, then those of the copies.
#include "coordinator/image/link/eh_frame.h"

#include <assert.h>
#include <dwarf.h>
#include <inttypes.h>

#include "common/unwind/operations.h"
#include "common/unwind/pointers.h"

enum {
  RECORD_ALIGNMENT = 4,
  HEADER_VERSION = 1,
};

struct writer {
  const struct frames *original;
  uint64_t address;
  struct buffer *out;
  fde_location_vector *locations;
  index_vector cie_offsets;
  bool fits;
};

static void store_pointer(struct writer *writer, size_t offset, uint8_t encoding, uint64_t value) {
  writer->fits &=
      pointer_store(writer->out->data + offset, writer->address + offset, encoding, value);
}

static void add_pointer(struct writer *writer, uint8_t encoding, uint64_t value) {
  size_t offset = writer->out->size;
  buffer_extend(writer->out, pointer_size(encoding));
  store_pointer(writer, offset, encoding, value);
}

// Zeros are DW_CFA_nop.
static void end_record(struct writer *writer, size_t start) {
  buffer_align(writer->out, RECORD_ALIGNMENT);
  store_le(writer->out->data + start, writer->out->size - start - sizeof(uint32_t),
           sizeof(uint32_t));
}

static void write_cie(struct writer *writer, const struct cie *cie) {
  size_t start = writer->out->size;
  vector_push(writer->out->arena, &writer->cie_offsets, (uint32_t)start);
  buffer_append(writer->out, cie->record.data, cie->record.size);
  if (cie->personality)
    store_pointer(writer, start + cie->personality_field - cie->offset, cie->personality_encoding,
                  cie->personality);
  end_record(writer, start);
}

size_t eh_frame_program_offset(const struct cie *cie) {
  size_t augmentation = cie->lsda_encoding != DW_EH_PE_omit ? 1 + pointer_size(cie->lsda_encoding)
                                                            : cie->has_augmentation_data;
  return 2 * (sizeof(uint32_t) + pointer_size(cie->address_encoding)) + augmentation;
}

// Returns the offset of the FDE's program.
static size_t write_fde(struct writer *writer, const struct fde *fde) {
  struct buffer *out = writer->out;
  const struct cie *cie = &writer->original->cies.items[fde->cie];
  size_t start = out->size;
  vector_push(out->arena, writer->locations,
              (struct fde_location){fde->address, writer->address + start});
  buffer_integer(out, 0, sizeof(uint32_t));
  assert(writer->cie_offsets.items);
  buffer_integer(out, out->size - writer->cie_offsets.items[fde->cie], sizeof(uint32_t));
  add_pointer(writer, cie->address_encoding, fde->address);
  add_pointer(writer, cie->address_encoding & POINTER_FORMAT, fde->size);
  if (cie->lsda_encoding != DW_EH_PE_omit) {
    buffer_uleb(out, pointer_size(cie->lsda_encoding));
    add_pointer(writer, cie->lsda_encoding, fde->lsda);
  } else {
    writer->fits &= !fde->lsda;
    if (cie->has_augmentation_data)
      buffer_uleb(out, 0);
  }
  size_t program = out->size;
  buffer_append(out, fde->program.data, fde->program.size);
  end_record(writer, start);
  return program;
}

// DW_CFA_set_loc is the one operation that holds a pointer.
static void write_old_fde(struct writer *writer, const struct fde *fde) {
  const struct cie *cie = &writer->original->cies.items[fde->cie];
  size_t program = write_fde(writer, fde);
  if (!fde->program.size || !memchr(fde->program.data, DW_CFA_set_loc, fde->program.size))
    return;
  struct cursor cursor = frames_program_cursor(writer->original, fde->program);
  size_t first = cursor.offset;
  while (cursor_left(&cursor)) {
    size_t operand = program + cursor.offset - first + 1;
    struct operation operation = operation_read(&cursor, writer->original, cie);
    if (operation.kind == OPERATION_SET_LOCATION && !cursor.failed)
      store_pointer(writer, operand, cie->address_encoding, (uint64_t)operation.operands.operand);
  }
}

bool eh_frame_write(const struct frames *original, const fde_vector *added, uint64_t address,
                    struct buffer *out, fde_location_vector *locations, struct error *error) {
  struct writer writer = {original, address, out, locations, .fits = true};
  vector_reserve(out->arena, locations, original->fdes.count + added->count);
  vector_each (cie, &original->cies) {
    write_cie(&writer, cie);
  }
  vector_each (fde, &original->fdes) {
    write_old_fde(&writer, fde);
  }
  vector_each (fde, added) {
    write_fde(&writer, fde);
  }
  buffer_integer(out, 0, sizeof(uint32_t));
  if (!writer.fits)
    return fail(error, "the pointers of .eh_frame do not reach from address %#" PRIx64, address);
  return true;
}

static bool add_distance(struct buffer *out, uint64_t to, uint64_t from) {
  buffer_integer(out, to - from, sizeof(int32_t));
  return fits_signed((int64_t)(to - from), 32);
}

size_t eh_frame_hdr_size(size_t fde_count) {
  return (3 + 2 * fde_count) * sizeof(uint32_t);
}

// libgcc searches the table only if it has exactly this encoding.
bool eh_frame_hdr_write(fde_location_vector *locations, uint64_t eh_frame, uint64_t address,
                        struct buffer *out, struct error *error) {
  const uint8_t header[] = {HEADER_VERSION, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                            DW_EH_PE_datarel | DW_EH_PE_sdata4};
  buffer_append(out, header, sizeof header);
  bool fits = add_distance(out, eh_frame, address + sizeof header);
  buffer_integer(out, locations->count, sizeof(uint32_t));
  vector_sort(locations);
  vector_each (location, locations) {
    fits &= add_distance(out, location->code, address);
    fits &= add_distance(out, location->record, address);
  }
  if (!fits)
    return fail(error, "code lies more than 2 GiB from .eh_frame_hdr at %#" PRIx64, address);
  return true;
}
