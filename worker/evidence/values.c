#include "worker/evidence/values.h"

#include "worker/ir/target.h"

enum {
  ROUND = 1 << 16, // Numbers that people choose tend to be multiples of this.
  ROUND_WORD = 256,
  LISTING_REACH = 4 * WORD, // How far into a table of pointers to records the first may lie.
  PAGE = 1 << 12,
  LARGEST_PAGE = 1 << 16,
  HEADERS = 64, // The size of the ELF header.
};

static struct value unknown_from(const struct value *left, const struct value *right) {
  return (struct value){.origin = mix(identity_of(left) + (uint64_t)left->offset,
                                      identity_of(right) + (uint64_t)right->offset)};
}

static bool leads_into_code(const struct input *input, uint64_t entry) {
  return lies_in_code(input, entry + (uint64_t)number_at(input, entry, sizeof(int32_t)));
}

bool is_record(const struct slots *slots, uint64_t address) {
  return address && !is_code_address(slots->input, address) &&
         holds_code_pointer(slots, address, (uint64_t)FOLLOWED_FIELDS * WORD) &&
         !is_vtable(slots, address);
}

static unsigned code_fields_at(const struct slots *slots, uint64_t address) {
  unsigned fields = 0;
  for (unsigned i = 0; i < FOLLOWED_FIELDS; i++)
    if (holds_code_pointer(slots, address + (uint64_t)i * WORD, WORD))
      fields |= 1U << i;
  return fields;
}

// Many an object points to its class. A table has several such pointers, to like records.
bool lists_records(const struct slots *slots, uint64_t table) {
  uint64_t first = 0;
  for (unsigned at = 0; !(table % WORD) && at < (first ? 2 : 1) * LISTING_REACH; at += WORD) {
    uint64_t record = slot_at(slots, table + at).pointer;
    if (record == first || !is_record(slots, record))
      continue;
    if (!at || first)
      return !at || code_fields_at(slots, first) & code_fields_at(slots, record);
    first = record;
  }
  return false;
}

uint64_t next_entry(const struct slots *slots, const struct value *content, uint64_t entry) {
  if (!content->is_linked)
    return entry + (content->is_among_many ? WORD : least_stride_of(content));
  uint64_t record = slot_at(slots, entry).pointer;
  return record ? record + (uint64_t)content->field : 0;
}

uint64_t source_of(const struct slots *slots, const struct value *content, uint64_t entry) {
  if (!content->is_nested)
    return entry;
  uint64_t record = slot_at(slots, entry).pointer;
  return record ? record + content->member : 0;
}

enum interest interest_in(const struct outlook *outlook, uint64_t address) {
  const struct input *input = outlook->slots->input;
  if (is_code_address(input, address) || address == outlook->slots->image_start ||
      is_limit(outlook->slots, address))
    return INTEREST_CODE;
  if (threads_hold_code(outlook->slots) &&
      (is_thread_address(address) || is_thread_slot(outlook->slots, address)))
    return INTEREST_TABLE;
  bool is_table = holds_code_pointer(outlook->slots, address, input->target->steps->table_reach) ||
                  (!(address % sizeof(int32_t)) &&
                   (leads_into_code(input, address) || leads_into_code(input, address + 4))) ||
                  (outlook->all_constants && image_is_constant(&input->image, address, 1)) ||
                  lists_records(outlook->slots, address);
  return is_table && !is_vtable(outlook->slots, address) ? INTEREST_TABLE : INTEREST_NONE;
}

// A number is unlikely to be just where a function starts or ends.
static bool is_doubtful(const struct slots *slots, uint64_t number) {
  const struct region *region = input_region_around(slots->input, number);
  return !(number % ROUND) || number - slots->image_start < HEADERS ||
         (region && region->address != number);
}

static struct value address_value(const struct outlook *outlook, uint64_t address, bool is_followed,
                                  bool is_sure) {
  struct value value = {.origin = address, .kind = VALUE_ADDRESS};
  if (is_followed)
    value.interest = (uint8_t)interest_in(outlook, address);
  if (!is_sure && is_doubtful(outlook->slots, address))
    value.flags = IS_DOUBTFUL;
  return value;
}

struct value value_of_constant(const struct outlook *outlook, uint64_t constant, bool is_relative) {
  if (is_relative || may_be_address(outlook->slots, constant))
    return address_value(outlook, constant, outlook->is_eager, is_relative);
  return (struct value){.origin = constant, .kind = VALUE_NUMBER};
}

// A slot of the GOT is followed for what it holds.
struct value value_from_got(const struct outlook *outlook, uint64_t address) {
  struct value value = value_of_constant(outlook, address, true);
  value.lacks_base = true;
  if (outlook->is_eager && !value.interest && slot_at(outlook->slots, address).pointer)
    value.interest = INTEREST_TABLE;
  return value;
}

struct value value_moved(const struct outlook *outlook, struct value value, int64_t offset) {
  if (value.kind == VALUE_PAGE)
    return address_value(outlook, value.origin + (uint64_t)offset,
                         value.interest || outlook->is_eager, true);
  if (!fits_signed(offset, 32) || !fits_signed(value.offset + offset, 32))
    return unknown_from(&value, &(struct value){.origin = (uint64_t)offset});
  value.offset += (int32_t)offset;
  value.flags |= offset ? IS_MOVED : 0;
  return value;
}

bool is_entry_of(const struct value *entry, const struct value *table) {
  return entry->form == FORM_CONTENT && !entry->is_nested && entry->width >= sizeof(int32_t) &&
         table->form == FORM_PLAIN && table->interest == INTEREST_TABLE &&
         entry->kind == table->kind && entry->origin == table->origin;
}

// How likely a value is to be the pointer in a sum, rather than the index.
static unsigned rank_of(const struct value *value) {
  if (value->flags & (IS_DISTANCE | IS_SUBTRACTED))
    return 0;
  if (value->interest && !(value->flags & IS_DOUBTFUL))
    return value->form == FORM_PLAIN ? 4 : 3;
  return is_plain(value, VALUE_ADDRESS) ? 2 : !is_number(value);
}

static bool is_thread_local(const struct value *value) {
  return (is_plain(value, VALUE_ADDRESS) || value->kind == VALUE_PAGE) &&
         is_thread_address(value->origin);
}

// The GOT's address itself is the sum of a distance and an address in the function.
static struct value with_base(struct value distance, const struct value *base) {
  distance.lacks_base = false;
  return points_at_code(base) ? unknown_from(&distance, base) : distance;
}

struct value value_sum(const struct outlook *outlook, struct value left, struct value right,
                       unsigned shift) {
  // The distance that a slot gives includes the thread pointer already.
  if (!shift && is_thread_local(&left) && is_thread_local(&right))
    return address_value(outlook, amount_of(&left) + amount_of(&right) - THREAD_POINTER,
                         left.interest || right.interest, true);
  if (!shift && left.lacks_base != right.lacks_base && !is_number(&left) && !is_number(&right))
    return with_base(left.lacks_base ? left : right, left.lacks_base ? &right : &left);
  bool is_swapped = !shift && rank_of(&right) > rank_of(&left);
  struct value pointer = is_swapped ? right : left;
  struct value index = is_swapped ? left : right;
  if (is_number(&index)) {
    pointer = value_moved(outlook, pointer, (int64_t)(amount_of(&index) << shift));
    pointer.flags |= IS_MOVED;
    return pointer;
  }
  if (!shift && is_entry_of(&index, &pointer)) {
    index.form = FORM_SITE;
    index.interest = INTEREST_CODE;
    return index;
  }
  if (!shift && index.flags & IS_DISTANCE && points_at_code(&pointer)) {
    index.flags = (uint8_t)((index.flags & ~IS_DISTANCE) | IS_MOVED);
    index.interest = INTEREST_CODE;
    return index;
  }
  if (!shift && index.interest == INTEREST_TABLE && index.flags & IS_SUBTRACTED)
    return index;
  if (rank_of(&pointer) < 2 || pointer.kind == VALUE_PAGE)
    return unknown_from(&pointer, &index);
  pointer.flags |= IS_VARIED;
  if (!shift && index.width == WORD)
    pointer.flags |= IS_MEMBER;
  return pointer;
}

static bool may_bound_code(const struct value *value) {
  return points_at_code(value) || (is_plain(value, VALUE_ADDRESS) && !value->interest);
}

struct value value_difference(const struct outlook *outlook, struct value left,
                              struct value right) {
  if (is_number(&right))
    return value_moved(outlook, left, (int64_t)-amount_of(&right));
  if (may_bound_code(&left) && may_bound_code(&right)) {
    left.flags |= IS_DISTANCE;
    left.interest = INTEREST_NONE;
    return left;
  }
  if (left.interest) {
    left.flags |= IS_ROUNDED;
    return left;
  }
  bool is_followed = points_at_code(&right) || right.interest == INTEREST_TABLE;
  if ((!is_followed && right.form != FORM_CONTENT) || is_number(&left))
    return unknown_from(&left, &right);
  right.flags |= IS_SUBTRACTED;
  return right;
}

// A length that is rounded is still about that length.
struct value value_masked(struct value left, struct value right) {
  struct value kept = right.interest && !(right.flags & IS_DOUBTFUL) ? right : left;
  if (!kept.interest && kept.kind != VALUE_ARGUMENT && !(kept.flags & IS_DISTANCE))
    return unknown_from(&left, &right);
  kept.flags |= IS_ROUNDED;
  return kept;
}

// A mask that is not known is taken for that of a page, whose size portable code asks for.
struct value value_and(struct value left, struct value right) {
  if (is_number(&left) && is_number(&right))
    return (struct value){.origin = amount_of(&left) & amount_of(&right), .kind = VALUE_NUMBER};
  struct value pointer = right.interest ? right : left;
  struct value mask = right.interest ? left : right;
  uint64_t alignment = is_number(&mask) ? -amount_of(&mask) : PAGE;
  if (!points_at_code(&pointer) || pointer.flags & IS_DOUBTFUL || mask.interest ||
      __builtin_popcountll(alignment) != 1 || alignment > LARGEST_PAGE)
    return value_masked(left, right);
  pointer.cleared = (uint8_t)max_u64(pointer.cleared, (unsigned)__builtin_ctzll(alignment));
  return pointer;
}

// Where such a pointer leads if it is the first entry of its table.
static uint64_t first_record(const struct slots *slots, const struct value *pointer) {
  return slot_at(slots, loaded_from(pointer)).pointer + (uint64_t)pointer->offset;
}

unsigned value_code_fields(const struct outlook *outlook, const struct value *pointer) {
  if ((pointer->form != FORM_PLAIN && !points_at_record(pointer)) || pointer->offset % WORD)
    return 0;
  if (pointer->kind == VALUE_ARGUMENT)
    return (uint32_t)pointer->offset / WORD < FOLLOWED_FIELDS
               ? (unsigned)pointer->code_fields >> pointer->offset / WORD
               : 0;
  return code_fields_at(outlook->slots, pointer->form == FORM_PLAIN
                                            ? amount_of(pointer)
                                            : first_record(outlook->slots, pointer));
}

static struct value content_of(const struct value *pointer, unsigned width, bool is_followed) {
  bool is_any = pointer->flags & (IS_MOVED | IS_VARIED | IS_ANY_ENTRY);
  return (struct value){.origin = pointer->origin,
                        .field = pointer->offset,
                        .kind = pointer->kind,
                        .form = FORM_CONTENT,
                        .interest = is_followed ? INTEREST_CODE : INTEREST_NONE,
                        .flags = is_any ? IS_ANY_ENTRY : 0,
                        .is_unsure = pointer->is_unsure,
                        .width = (uint8_t)width,
                        .stride =
                            pointer->flags & IS_VARIED ? (uint8_t)max_u64(pointer->stride, 1) : 0};
}

static unsigned fields_reached(const struct value *pointer) {
  unsigned fields = 1;
  unsigned step = (unsigned)max_u64(pointer->stride / WORD, 1);
  for (unsigned i = 0; pointer->flags & IS_VARIED && i < FOLLOWED_FIELDS; i += step)
    fields |= 1U << i;
  return fields;
}

// The first entry that is the image's own function. `table[i - 1]` seems to name what precedes the
// table, and a table may start with unused entries or with functions of other images.
static struct value at_first_entry(const struct slots *slots, struct value pointer) {
  int32_t stride = (int32_t)stride_of(&pointer);
  if (!is_plain(&pointer, VALUE_ADDRESS) || !(pointer.flags & IS_VARIED) || !stride)
    return pointer;
  if (pointer.offset < 0)
    pointer.offset = (pointer.offset % stride + stride) % stride;
  for (unsigned i = 0; i <= (slots->assignments ? 0 : MOST_FOREIGN_ENTRIES); i++) {
    struct value entry = field_of(pointer, i * (unsigned)stride);
    uint64_t target = slot_at(slots, amount_of(&entry)).pointer;
    entry.is_unsure |= i > 0;
    if (is_code_address(slots->input, target))
      return !i || input_starts_region(slots->input, target) ? entry : pointer;
    if (is_record(slots, target))
      return entry;
    // Only an index may have been meant to start at one, where anything may precede the table.
    bool is_foreign = !target && !number_at(slots->input, amount_of(&entry), WORD);
    if (!is_foreign && (i || pointer.has_stepped))
      break;
  }
  return pointer;
}

// An allocator's lists may point just before themselves, where anything may lie.
static bool next_has_data(const struct slots *slots, const struct value *member) {
  uint64_t entry = loaded_from(member);
  uint64_t first = source_of(slots, member, entry);
  for (unsigned i = 0; i < MOST_FOREIGN_ENTRIES && source_of(slots, member, entry) == first; i++)
    entry = next_entry(slots, member, entry);
  uint64_t next = source_of(slots, member, entry);
  return next && slot_at(slots, next).pointer && !holds_code_pointer(slots, next, WORD);
}

static struct value member_of(const struct slots *slots, struct value record, unsigned width) {
  bool is_code = width == WORD && holds_code_pointer(slots, first_record(slots, &record), WORD);
  record.is_nested = record.is_unsure = true;
  record.is_among_many = record.flags & IS_VARIED || record.has_stepped;
  record.has_stepped = false;
  record.member = (uint8_t)record.offset;
  record.offset = 0;
  record.flags &= IS_ANY_ENTRY;
  record.width = (uint8_t)width;
  record.interest = is_code && !next_has_data(slots, &record) ? INTEREST_CODE : INTEREST_NONE;
  return record;
}

// A loop is walked too few times to come to the end of a list. So it is known by three records
// in a row that have code in the same field.
static bool is_link(const struct slots *slots, const struct value *pointer, uint64_t next) {
  if (slots->assignments || (uint32_t)pointer->offset >= FOLLOWED_FIELDS * WORD ||
      !is_record(slots, next))
    return false;
  uint64_t after = slot_at(slots, next + (uint64_t)pointer->offset).pointer;
  return after != next && is_record(slots, after) &&
         code_fields_at(slots, pointer->origin) & code_fields_at(slots, next) &
             code_fields_at(slots, after);
}

struct value value_loaded(const struct outlook *outlook, struct value pointer, unsigned width) {
  if (pointer.flags & (IS_ROUNDED | IS_SUBTRACTED | IS_DISTANCE))
    return unknown_from(&pointer, &pointer);
  if (is_plain(&pointer, VALUE_ARGUMENT))
    return content_of(&pointer, width,
                      width == WORD &&
                          value_code_fields(outlook, &pointer) & fields_reached(&pointer));
  if (points_at_record(&pointer) && (uint32_t)pointer.offset <= UINT8_MAX)
    return member_of(outlook->slots, pointer, width);
  pointer = at_first_entry(outlook->slots, pointer);
  if (!is_plain(&pointer, VALUE_ADDRESS) || pointer.flags & IS_DOUBTFUL ||
      (pointer.flags & IS_VARIED && pointer.offset < 0)) {
    struct value loaded = unknown_from(&pointer, &pointer);
    loaded.width = (uint8_t)width;
    return loaded;
  }
  const struct input *input = outlook->slots->input;
  struct slot slot =
      width == WORD ? slot_at(outlook->slots, amount_of(&pointer)) : (struct slot){0};
  bool is_followed = pointer.interest || outlook->is_eager;
  // A variable that points to an object is no entry of a table, however it was reached.
  bool is_entry = pointer.flags & (variable_of(slot.pointer) ? IS_VARIED : IS_MOVED | IS_VARIED);
  if (is_followed && slot.pointer &&
      (is_entry ? is_record(outlook->slots, slot.pointer)
                : is_link(outlook->slots, &pointer, slot.pointer))) {
    struct value record = content_of(&pointer, width, false);
    record.interest = INTEREST_TABLE;
    record.flags |= IS_ANY_ENTRY;
    record.is_linked = !is_entry;
    return record;
  }
  if (is_entry || (!slot.pointer && !slot.function && !slot.is_base))
    return content_of(&pointer, width,
                      is_followed && (slot.is_base || is_code_address(input, slot.pointer)));
  if (slot.function)
    return (struct value){.origin = slot.address, .kind = VALUE_LIBRARY};
  struct value value =
      address_value(outlook, slot.pointer, is_followed,
                    input->image.position_independent || slot.pointer % ROUND_WORD);
  value.is_guessed = slot.is_resolved;
  return value;
}
