#include "worker/debug/join.h"

#include <assert.h>
#include <inttypes.h>

#include "worker/debug/unit.h"

struct addition {
  uint64_t key;
  uint64_t offset; // In the new section.
  struct bytes content;
};

// Those to one section.
struct additions {
  VECTOR(struct addition) list; // By key.
  uint64_t start;
  uint64_t end;
};

struct joiner {
  const struct dwarf_sections *sections;
  const change_vector *changes;
  struct arena *arena;
  struct error *error;
  struct buffer out;
};

static struct addition *find_addition(const struct additions *additions, uint64_t key) {
  return vector_find(&additions->list, key);
}

// The first of each key, one after another from `start` on, in the order of the changes.
static struct additions place_additions(const struct joiner *joiner, enum dwarf_section section,
                                        uint64_t start) {
  struct additions all = {.start = start, .end = start};
  vector_each (change, joiner->changes)
    if (change->kind == CHANGE_ADD && change->section == section)
      vector_push(joiner->arena, &all.list, {change->key, all.list.count, change->content});
  vector_sort(&all.list);
  size_t kept = 0;
  vector_each (addition, &all.list)
    if (!kept || addition->key != all.list.items[kept - 1].key)
      all.list.items[kept++] = *addition;
  all.list.count = kept;
  vector_sort_by(&all.list, offset);
  vector_each (addition, &all.list) {
    addition->offset = all.end;
    all.end += addition->content.size;
  }
  vector_sort(&all.list);
  return all;
}

static void append_additions(struct joiner *joiner, const struct additions *additions) {
  buffer_extend(&joiner->out, additions->end - additions->start);
  vector_each (addition, &additions->list)
    memcpy(joiner->out.data + addition->offset, addition->content.data, addition->content.size);
}

static bool has_change(const change_vector *changes, enum change_kind kind,
                       enum dwarf_section section) {
  vector_each (change, changes)
    if (change->kind == kind && change->section == section)
      return true;
  return false;
}

static bool has_labels(const change_vector *changes) {
  return has_change(changes, CHANGE_ADD, DWARF_INFO);
}

static void copy_and_overwrite(struct joiner *joiner, enum dwarf_section section) {
  struct bytes old = joiner->sections->old[section];
  buffer_append(&joiner->out, old.data, old.size);
  vector_each (change, joiner->changes) {
    if (change->kind != CHANGE_OVERWRITE || change->section != section)
      continue;
    assert(old.size && change->key + change->content.size <= old.size);
    memcpy(joiner->out.data + change->key, change->content.data, change->content.size);
  }
}

static bool resolve_references(struct joiner *joiner, struct bytes list,
                               const struct additions *additions) {
  const struct dwarf_reference *references = (const void *)list.data;
  for (size_t i = 0; i < list.size / sizeof *references; i++) {
    const struct dwarf_reference *reference = &references[i];
    const struct addition *target = find_addition(&additions[reference->section], reference->key);
    assert(target && reference->field + reference->size <= joiner->out.size);
    uint64_t value = target->offset + reference->offset;
    if (reference->size < sizeof value && value >> 8 * reference->size)
      return fail(joiner->error, "an attribute cannot hold the offset %#" PRIx64 " in %s", value,
                  dwarf_section_names[reference->section]);
    store_le(joiner->out.data + reference->field, value, reference->size);
  }
  return true;
}

static bool join_entries(struct joiner *joiner) {
  struct additions additions[DWARF_SECTION_COUNT] = {0};
  for (enum dwarf_section i = 0; i < DWARF_SECTION_COUNT; i++)
    if (i != DWARF_INFO)
      additions[i] = place_additions(joiner, i, joiner->sections->old[i].size);
  copy_and_overwrite(joiner, DWARF_INFO);
  if (has_labels(joiner->changes)) {
    size_t start = callee_labels_begin(&joiner->out, additions[DWARF_ABBREV].end);
    additions[DWARF_INFO] = place_additions(joiner, DWARF_INFO, joiner->out.size);
    append_additions(joiner, &additions[DWARF_INFO]);
    buffer_integer(&joiner->out, 0, 1);
    end_table(&joiner->out, start, sizeof(uint32_t));
  }
  vector_each (change, joiner->changes)
    if (change->kind == CHANGE_REFERENCES &&
        !resolve_references(joiner, change->content, additions))
      return false;
  return true;
}

// A set is a header, padding up to a multiple of a pair's size, pairs of address and length, and a
// pair of zeros. The new pairs go first, so the rest is copied unread.
static void extend_address_set(const struct additions *additions, struct cursor *cursor,
                               struct buffer *out) {
  size_t start = cursor->offset;
  uint8_t offset_size;
  struct cursor set = take_table(cursor, &offset_size);
  struct cursor fields = set;
  cursor_u16(&fields);
  uint64_t offset = cursor_integer(&fields, offset_size);
  cursor_u16(&fields);
  size_t pairs = start + align_up(fields.offset - start, 2 * ADDRESS_SIZE);
  struct bytes header = cursor_bytes(&set, pairs - set.offset);
  struct bytes rest = cursor_bytes(&set, cursor_left(&set));
  cursor->failed |= set.failed || fields.failed;
  if (!header.data)
    return;

  size_t table = begin_table(out, offset_size);
  buffer_append(out, header.data, header.size);
  struct addition *added = find_addition(additions, offset);
  if (added) {
    buffer_append(out, added->content.data, added->content.size);
    added->content.size = 0;
  }
  buffer_append(out, rest.data, rest.size);
  end_table(out, table, offset_size);
}

// Its additions go into the sets of their units, whose offsets are their keys.
static bool join_address_index(struct joiner *joiner) {
  struct additions additions = place_additions(joiner, DWARF_ARANGES, 0);
  struct cursor cursor = dwarf_cursor(joiner->sections, DWARF_ARANGES, 0);
  while (cursor_left(&cursor))
    extend_address_set(&additions, &cursor, &joiner->out);
  return cursor_check(&cursor, joiner->error);
}

static bool join_section(struct joiner *joiner, enum dwarf_section section) {
  if (section == DWARF_INFO)
    return join_entries(joiner);
  if (section == DWARF_ARANGES)
    return join_address_index(joiner);
  copy_and_overwrite(joiner, section);
  struct additions additions = place_additions(joiner, section, joiner->out.size);
  append_additions(joiner, &additions);
  if (section == DWARF_ABBREV && has_labels(joiner->changes))
    callee_abbreviations_write(&joiner->out);
  return true;
}

bool dwarf_join(const struct dwarf_sections *sections, const change_vector *changes,
                enum dwarf_section section, struct arena *arena, struct bytes *packed,
                struct error *error) {
  struct joiner joiner = {sections, changes, arena, error, {.arena = arena}};
  struct bytes old = sections->old[section];
  if (!join_section(&joiner, section))
    return false;
  // Offsets have 32 bits in nearly all files, and some are stored without a check.
  if (joiner.out.size > max_u64(UINT32_MAX, old.size))
    return fail(error, "a section would grow beyond 4 GiB");
  bool is_same = bytes_equal(buffer_bytes(&joiner.out), old);
  *packed = is_same ? (struct bytes){0} : section_pack(&joiner.out, sections->compression);
  return true;
}

struct dwarf_gaps new_dwarf_put(const struct new_dwarf *dwarf, struct section_table *table) {
  for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
    if (dwarf->packed[i].size)
      packed_section_put(table, dwarf_section_names[i], dwarf->packed[i]);
  if (has_labels(&dwarf->changes))
    section_table_drop(table, ".debug_names"); // gdb would know only the units that it lists.
  // It maps addresses to units, and gdb would trust it.
  section_table_drop(table, ".gdb_index");
  struct dwarf_gaps sum = {0};
  vector_each (change, &dwarf->changes) {
    if (change->kind != CHANGE_GAPS)
      continue;
    const struct dwarf_gaps *gaps = (const void *)change->content.data;
    sum.entries += gaps->entries;
    sum.split_units += gaps->split_units;
  }
  return sum;
}
