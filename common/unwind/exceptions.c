// An LSDA is a header, call sites, action records, types that are indexed backwards from a base,
// and exception specifications after that base. Only the call sites have a stated length: how far
// the rest reaches is learnt by following every site's chain of actions.
#include "common/unwind/exceptions.h"

#include <inttypes.h>

#include "common/unwind/pointers.h"

enum {
  // Far above real tables. It bounds what a damaged one can cost.
  LARGEST_PART = 1 << 20,
};

struct reader {
  struct cursor cursor;
  const struct fde *fde;
  struct arena *arena;
  struct exception_table *table;
  uint64_t pad_base;
  uint64_t actions; // An offset, as is `type_base`.
  uint64_t type_base;
  uint64_t type_count;
  struct buffer seen_actions;
  struct buffer seen_specifications;
};

// Marks the offset. Records are shared and may form cycles, so each is read only once.
static bool is_first_visit(struct reader *reader, struct buffer *seen, uint64_t offset) {
  reader->cursor.failed |= offset >= LARGEST_PART;
  if (reader->cursor.failed)
    return false;
  if (offset >= seen->size) {
    size_t added = offset + 1 - seen->size;
    memset(buffer_extend(seen, added), 0, added);
  }
  bool first = !seen->data[offset];
  seen->data[offset] = true;
  return first;
}

static void extend_part(const struct cursor *cursor, uint64_t start, struct bytes *part) {
  if (!cursor->failed && cursor->offset - start > part->size)
    *part = (struct bytes){cursor->data + start, cursor->offset - start};
}

static void read_specification(struct reader *reader, uint64_t offset) {
  struct cursor *cursor = &reader->cursor;
  while (is_first_visit(reader, &reader->seen_specifications, offset)) {
    cursor_seek(cursor, reader->type_base + offset);
    uint64_t type = cursor_uleb(cursor);
    extend_part(cursor, reader->type_base, &reader->table->specifications);
    reader->type_count = max_u64(reader->type_count, type);
    if (!type)
      return;
    offset = cursor->offset - reader->type_base;
  }
}

static void read_actions(struct reader *reader, uint64_t offset) {
  struct cursor *cursor = &reader->cursor;
  while (is_first_visit(reader, &reader->seen_actions, offset)) {
    cursor_seek(cursor, reader->actions + offset);
    int64_t filter = cursor_sleb(cursor);
    uint64_t link_offset = cursor->offset - reader->actions;
    int64_t link = cursor_sleb(cursor);
    extend_part(cursor, reader->actions, &reader->table->actions);
    cursor->failed |= filter && reader->table->type_encoding == DW_EH_PE_omit;
    if (filter < 0)
      read_specification(reader, ~(uint64_t)filter);
    else
      reader->type_count = max_u64(reader->type_count, (uint64_t)filter);
    if (!link)
      return;
    offset = link_offset + (uint64_t)link;
  }
}

static void read_sites(struct reader *reader) {
  const struct fde *fde = reader->fde;
  uint8_t encoding = reader->table->site_encoding = cursor_u8(&reader->cursor);
  struct cursor sites = cursor_take(&reader->cursor, cursor_uleb(&reader->cursor));
  sites.failed |= encoding > POINTER_FORMAT;
  reader->actions = reader->cursor.offset;
  // The tables of a function's several sections may share their actions, and then the stated
  // length runs over the later tables. A personality routine never reads past the code's end.
  for (uint64_t covered = 0; cursor_left(&sites) && covered < fde->size;) {
    uint64_t start = pointer_read(&sites, encoding, 0);
    uint64_t size = pointer_read(&sites, encoding, 0);
    uint64_t pad = pointer_read(&sites, encoding, 0);
    uint64_t action = cursor_uleb(&sites);
    if (start >= fde->size)
      break;
    sites.failed |= start < covered;
    covered = start + min_u64(size, fde->size - start);
    if (size)
      vector_push(reader->arena, &reader->table->sites,
                  (struct call_site){fde->address + start, fde->address + covered,
                                     pad ? reader->pad_base + pad : 0, action});
  }
  reader->cursor.failed |= sites.failed;
}

static void read_types(struct reader *reader) {
  struct cursor *cursor = &reader->cursor;
  uint8_t encoding = reader->table->type_encoding;
  size_t size = pointer_size(encoding);
  if (reader->type_count)
    cursor->failed |= !size || reader->type_count > min_u64(reader->type_base, LARGEST_PART) / size;
  for (uint64_t filter = 1; filter <= reader->type_count && !cursor->failed; filter++) {
    cursor_seek(cursor, reader->type_base - filter * size);
    vector_push(reader->arena, &reader->table->types,
                pointer_read(cursor, encoding, reader->fde->lsda));
  }
}

bool exception_table_parse(struct bytes bytes, const struct fde *fde, bool absolute_is_final,
                           struct arena *arena, struct exception_table *table,
                           struct error *error) {
  *table = (struct exception_table){0};
  struct reader reader = {.cursor = cursor_over(bytes, "the exception table"),
                          .fde = fde,
                          .arena = arena,
                          .table = table,
                          .pad_base = fde->address,
                          .seen_actions.arena = arena,
                          .seen_specifications.arena = arena};
  struct cursor *cursor = &reader.cursor;
  uint8_t base_encoding = cursor_u8(cursor);
  table->has_pad_base = base_encoding != DW_EH_PE_omit;
  if (table->has_pad_base) {
    cursor->failed |= base_encoding >= DW_EH_PE_indirect;
    reader.pad_base = pointer_read(cursor, base_encoding, fde->lsda);
  }
  table->type_encoding = cursor_u8(cursor);
  if (table->type_encoding != DW_EH_PE_omit) {
    uint64_t distance = cursor_uleb(cursor);
    cursor->failed |= distance > cursor_left(cursor);
    reader.type_base = cursor->offset + distance;
  }
  read_sites(&reader);
  vector_each (site, &table->sites) {
    if (site->action)
      read_actions(&reader, site->action - 1);
  }
  read_types(&reader);
  table->size =
      max_u64(reader.actions + table->actions.size, reader.type_base + table->specifications.size);
  if (!cursor_check(cursor, error))
    return false;
  if (!absolute_is_final && (pointer_is_absolute(base_encoding) ||
                             (table->types.count && pointer_is_absolute(table->type_encoding))))
    return fail(error, "the exception table at %#" PRIx64 " needs relocations", fde->lsda);
  return true;
}

bool exception_table_has_base(const struct image *image, const struct fde *fde) {
  struct bytes bytes = image_bytes_at(image, fde->lsda);
  return bytes.size && bytes.data[0] != DW_EH_PE_omit;
}

bool exception_table_read(const struct image *image, const struct fde *fde, struct arena *arena,
                          struct exception_table *table, struct error *error) {
  bool absolute_is_final = false;
  if (!image->position_independent) {
    const struct section *section = image_section_at(image, fde->lsda);
    absolute_is_final = section && !(section->header.sh_flags & SHF_WRITE);
  }
  return exception_table_parse(image_bytes_at(image, fde->lsda), fde, absolute_is_final, arena,
                               table, error);
}

static size_t uleb_size(uint64_t value) {
  size_t size = 1;
  while (value >>= 7)
    size++;
  return size;
}

static bool write_number(struct buffer *out, uint8_t encoding, uint64_t value) {
  size_t size = pointer_size(encoding);
  if (size)
    return pointer_store(buffer_extend(out, size), 0, encoding & POINTER_FORMAT, value);
  if (encoding == DW_EH_PE_sleb128)
    buffer_sleb(out, (int64_t)value);
  else
    buffer_uleb(out, value);
  return true;
}

static bool write_sites(uint8_t encoding, const call_site_vector *sites, struct buffer *out) {
  vector_each (site, sites) {
    if (!write_number(out, encoding, site->start) ||
        !write_number(out, encoding, site->end - site->start) ||
        !write_number(out, encoding, site->landing_pad))
      return false;
    buffer_uleb(out, site->action);
  }
  return true;
}

// A distance to a type is negative, so the upper half of a wide one is all ones.
static bool write_type(uint8_t encoding, uint64_t type, struct buffer *out,
                       relative_field_vector *fields) {
  if (!type || pointer_is_absolute(encoding))
    return write_number(out, encoding, type);
  size_t size = pointer_size(encoding);
  vector_push(out->arena, fields, {type, (uint32_t)out->size});
  buffer_integer(out, UINT64_MAX, size);
  return size == sizeof(int64_t) || (encoding & POINTER_FORMAT) == DW_EH_PE_sdata4;
}

bool exception_table_write(const struct exception_table *original, const call_site_vector *sites,
                           struct buffer *out, relative_field_vector *fields) {
  struct buffer encoded = {.arena = out->arena};
  if (!write_sites(original->site_encoding, sites, &encoded))
    return false;
  bool has_actions = false;
  vector_each (site, sites)
    has_actions |= site->action != 0;
  bool has_types = has_actions && (original->types.count || original->specifications.size);

  buffer_integer(out, DW_EH_PE_omit, 1); // No base for the landing pads.
  buffer_integer(out, has_types ? original->type_encoding : DW_EH_PE_omit, 1);
  if (has_types)
    buffer_uleb(out, 1 + uleb_size(encoded.size) + encoded.size + original->actions.size +
                         original->types.count * pointer_size(original->type_encoding));
  buffer_integer(out, original->site_encoding, 1);
  buffer_uleb(out, encoded.size);
  buffer_append(out, encoded.data, encoded.size);
  if (has_actions)
    buffer_append(out, original->actions.data, original->actions.size);
  if (!has_types)
    return true;
  for (size_t i = original->types.count; i-- > 0;)
    if (!write_type(original->type_encoding, original->types.items[i], out, fields))
      return false;
  buffer_append(out, original->specifications.data, original->specifications.size);
  return true;
}
