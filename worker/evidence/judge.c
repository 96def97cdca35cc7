#include "worker/evidence/judge.h"

#include "worker/ir/target.h"

enum {
  LONGEST_LENGTH = 1 << 24, // A larger number is taken for something else.
  LONGEST_TABLE = 1 << 16,  // In bytes.
  // For a remote use, which is too often mistaken to be worth a large part of the image.
  LONGEST_REMOTE_RANGE = 1 << 14,
  LONGEST_REMOTE_TABLE = 1 << 11,
  LONGEST_ENTRY = 32,
  FAR_OFFSET = 1024,
  PAGE = 4096,
  LONGEST_HEADER = 128,
  LINE_BITS = 6, // Of an offset in a cache line.
  LONGEST_PROLOGUE = 32,
};

void add_finding(const struct judge *judge, uint64_t start, uint64_t end, enum skip_reason skip) {
  if (start < end)
    vector_push(judge->arena, judge->findings, {start, end, skip});
}

// A loop may name the end of its range, and find the function by going back from there.
static bool is_sure_code(const struct judge *judge, const struct value *value) {
  bool leads_back = value->offset < 0 && input_starts_region(judge->input, amount_of(value));
  return is_plain(value, VALUE_ADDRESS) && (!(value->flags & IS_DOUBTFUL) || leads_back) &&
         is_code_address(judge->input, amount_of(value));
}

// Of the extent, if that is an address: the other end.
static bool is_other_end(const struct judge *judge, const struct use *use) {
  const struct value *end = &use->extent;
  if (use->has_length && !(end->flags & IS_DISTANCE))
    return false;
  return is_plain(end, VALUE_ADDRESS) && !(end->flags & (IS_VARIED | IS_SUBTRACTED)) &&
         (is_code_address(judge->input, end->origin) || end->origin == judge->slots->image_start);
}

static struct finding range_of(const struct judge *judge, const struct use *use) {
  uint64_t start = amount_of(&use->pointer);
  uint64_t extent = amount_of(&use->extent);
  if (is_other_end(judge, use) && extent != start)
    return (struct finding){min_u64(start, extent), max_u64(start, extent), SKIP_NONE};
  // Pages are protected whole, for the sake of what the address names.
  bool is_whole = use->kind == USED_TO_PROTECT &&
                  (use->pointer.flags & IS_ROUNDED || is_code_address(judge->input, start));
  uint64_t length =
      is_number(&use->extent) && !is_whole ? multiply_saturating(extent, use->size) : 0;
  length = length && length <= LONGEST_LENGTH ? length : max_u64(use->size, 1);
  // An index that has been counted on already makes up for a small step back.
  if (use->pointer.flags & IS_VARIED && use->pointer.origin - start < LONGEST_ENTRY &&
      input_starts_region(judge->input, use->pointer.origin))
    length = max_u64(length, use->pointer.origin - start + 1);
  // A loop may run backwards, from the offset where it is first seen.
  bool has_moved_on = use->pointer.flags & IS_MOVED && use->pointer.offset > 0 &&
                      use->pointer.offset < FAR_OFFSET && use->pointer.interest == INTEREST_CODE;
  return (struct finding){has_moved_on ? use->pointer.origin : start, add_saturating(start, length),
                          SKIP_NONE};
}

// Nobody takes the image's own limits for a function, so a range up to those is meant.
static struct finding believed_range(const struct judge *judge, const struct use *use) {
  struct finding range = range_of(judge, use);
  if (!use->is_remote || range.end - range.start <= LONGEST_REMOTE_RANGE ||
      range.start == judge->slots->image_start || is_limit(judge->slots, range.end))
    return range;
  // Two addresses so far apart more likely have nothing to do with each other.
  if (is_other_end(judge, use) && use->extent.origin != use->pointer.origin) {
    struct use alone = *use;
    alone.extent = NO_EXTENT;
    return range_of(judge, &alone);
  }
  if (amount_of(&use->pointer) == range.end)
    range.start = range.end - LONGEST_REMOTE_RANGE;
  else
    range.end = range.start + LONGEST_REMOTE_RANGE;
  return range;
}

// Functions are compared for their identity, and interpreters compare their own labels. But whoever
// compares a return address, or another function's label, has got it from the program counter.
static void judge_match(const struct judge *judge, const struct use *use) {
  uint64_t address = amount_of(&use->pointer);
  const struct region *region = input_region_around(judge->input, address);
  struct instruction previous;
  if (!region || use->pointer.flags & IS_VARIED ||
      !find_previous_instruction(judge->input, address, &previous))
    return;
  bool is_own = region == input_region_around(judge->input, use->place);
  if (is_own && is_call(&previous))
    add_finding(judge, address, address + 1, SKIP_RETURN_ADDRESS_FORMED);
  else if (!is_own && !(use->pointer.flags & IS_DOUBTFUL))
    add_finding(judge, address, address + 1,
                is_call(&previous) ? SKIP_RETURN_ADDRESS_NAMED : SKIP_INSTRUCTION_NAMED);
}

// The sum may lead into the jump that would replace the function's first instructions. A function's
// own computed jumps are seen when it is rewritten.
static void judge_entering(const struct judge *judge, const struct use *use) {
  uint64_t address = amount_of(&use->pointer);
  const struct region *region = input_region_around(judge->input, address);
  if (!region || !is_sure_code(judge, &use->pointer) ||
      region == input_region_around(judge->input, use->place))
    return;
  uint64_t offset = address - region->address;
  if (offset < LONGEST_PATCH && (offset || use->pointer.flags & IS_VARIED))
    add_finding(judge, address, address + 1, SKIP_INSTRUCTION_NAMED);
}

static bool is_padding(const struct input *input, uint64_t address) {
  struct instruction filler;
  input_decode(input, address, &filler);
  return filler.kind == KIND_NOP || filler.kind == KIND_TRAP;
}

// Constants among the code lie between functions or past an entry's patch, and copies read them
// there too.
static void judge_read(const struct judge *judge, const struct use *use, struct finding range) {
  const struct region *region = input_region_around(judge->input, range.start);
  bool is_own = region == input_region_around(judge->input, use->place);
  if (region && range.start > region->address &&
      (is_own || use->pointer.origin >= region->address + LONGEST_PATCH))
    range.start = region->address + region->size;
  if (region || is_other_end(judge, use) || is_padding(judge->input, range.start))
    add_finding(judge, range.start, range.end, SKIP_BYTES_READ);
}

// An access far beyond a function is to a structure, on a path where the pointer is to that. The
// large code model reaches one function from another in this way too.
static bool is_far_field(const struct judge *judge, const struct value *pointer) {
  const struct region *from = input_region_around(judge->input, pointer->origin);
  const struct region *to = input_region_around(judge->input, amount_of(pointer));
  return pointer->offset >= FAR_OFFSET && from != to &&
         (!to || to->address != amount_of(pointer) || !from || from->address == pointer->origin);
}

// Allocators and collectors keep a header at the start of each page, and find it by a mask.
static bool is_page_header(const struct use *use, struct finding range) {
  return use->pointer.cleared > LINE_BITS && !(use->pointer.flags & IS_VARIED) &&
         use->size >= sizeof(uint32_t) && range.end - range.start <= LONGEST_HEADER;
}

// What the program accesses starts lower, by the bits that it has cleared.
static void judge_aligned(const struct judge *judge, const struct use *use, struct finding range) {
  if (is_sure_code(judge, &use->pointer) && !is_page_header(use, range))
    add_finding(judge, range.start >> use->pointer.cleared << use->pointer.cleared, range.end,
                use->kind == USED_TO_READ ? SKIP_BYTES_READ : SKIP_BYTES_WRITTEN);
}

// A number that may be an address is believed near an entry, if it is accessed. The start of
// the image is where its headers are, and means code only together with an end in code. An access
// to a variable does not reach back to the code, whatever its length seems to be.
static bool is_believable(const struct judge *judge, const struct use *use) {
  const struct value *pointer = &use->pointer;
  if (is_sure_code(judge, pointer))
    return true;
  if (is_sure_code(judge, &use->extent))
    return use->kind > USED_TO_WRITE || amount_of(pointer) <= judge->slots->text_end ||
           !is_variable(judge->input, amount_of(pointer));
  const struct region *region = input_region_around(judge->input, pointer->origin);
  return region && pointer->origin % PAGE && pointer->origin - region->address < LONGEST_PROLOGUE &&
         use->kind != USED_AS_BOUND && !(pointer->flags & IS_VARIED);
}

static enum skip_reason why_bounded(const struct judge *judge, struct finding range) {
  const struct region *region = input_region_around(judge->input, range.start);
  return region && region->address != range.start && range.end <= region->address + region->size
             ? SKIP_INSTRUCTION_NAMED
             : SKIP_BOUNDS_TESTED;
}

static void judge_place(const struct judge *judge, const struct use *use) {
  struct finding range = believed_range(judge, use);
  bool changes = use->kind == USED_TO_WRITE || use->kind == USED_TO_PROTECT;
  if (is_far_field(judge, &use->pointer))
    return;
  judge_limit(judge, use);
  if (use->kind == USED_TO_MATCH) {
    judge_match(judge, use);
  } else if (use->kind <= USED_TO_WRITE && is_aligned(&use->pointer)) {
    judge_aligned(judge, use, range);
  } else if (!is_believable(judge, use)) {
    if (changes && use->pointer.origin != judge->slots->image_start &&
        !(use->pointer.flags & IS_DOUBTFUL) &&
        image_is_constant(&judge->input->image, range.start, 1))
      add_finding(judge, range.start, range.end, SKIP_NONE);
  } else if (use->kind == USED_TO_READ) {
    judge_read(judge, use, range);
  } else {
    if (changes && input_is_in_plt(judge->input, range.start))
      add_finding(judge, range.start, range.end, SKIP_NONE);
    add_finding(judge, range.start, range.end,
                changes ? SKIP_BYTES_WRITTEN : why_bounded(judge, range));
  }
}

// A slot that a resolver fills holds any of the addresses which that returns.
static void judge_address(const struct judge *judge, const struct use *use) {
  judge_place(judge, use);
  if (!vector_find(&judge->slots->resolvers, use->pointer.origin))
    return;
  struct results results = results_of(judge->flow, use->pointer.origin);
  for (unsigned i = 0; i < results.count; i++) {
    struct use resolved = *use;
    resolved.pointer.origin = results.items[i];
    resolved.extent.origin =
        use->extent.origin == use->pointer.origin ? results.items[i] : use->extent.origin;
    judge_place(judge, &resolved);
  }
}

// A value that was loaded from a table, as the entry `distance` bytes further on gives it.
static struct value entry_value(const struct judge *judge, struct value value, uint64_t distance) {
  if (value.kind != VALUE_ADDRESS || value.form != FORM_CONTENT)
    return value;
  uint64_t entry = source_of(judge->slots, &value,
                             loaded_from(&value) + (value.flags & IS_ANY_ENTRY ? distance : 0));
  struct slot slot = value.width == WORD ? slot_at(judge->slots, entry) : (struct slot){0};
  bool is_pointer = slot.pointer || slot.is_base;
  if (!is_pointer && judge->input->image.position_independent &&
      slot_at(judge->slots, entry).pointer)
    return NO_EXTENT; // A part of an address is no length.
  value.origin = is_pointer ? slot.pointer : (uint64_t)number_at(judge->input, entry, value.width);
  value.kind = is_pointer ? VALUE_ADDRESS : VALUE_NUMBER;
  value.form = FORM_PLAIN;
  value.is_nested = value.is_among_many = false;
  return value;
}

static bool is_inside_function(const struct judge *judge, const struct value *pointer) {
  const struct region *region = input_region_around(judge->input, pointer->origin);
  return pointer->kind == VALUE_ADDRESS && region && region->address != pointer->origin;
}

// Labels are not read. An indexed entry that seems to be one is of a neighbouring table.
static bool suits(const struct judge *judge, const struct use *use) {
  return use->pointer.kind == VALUE_ADDRESS && is_code_address(judge->input, use->pointer.origin) &&
         (use->kind != USED_TO_READ || !is_inside_function(judge, &use->pointer));
}

// What the table's own first entry leads to is data, though. It must not pass for a label, after
// which a jump would be patched.
static void judge_first_entry(const struct judge *judge, const struct use *use) {
  struct value first = entry_value(judge, use->pointer, 0);
  if (use->kind == USED_TO_READ && is_inside_function(judge, &first) &&
      slot_at(judge->slots, loaded_from(&use->pointer)).pointer)
    add_finding(judge, first.origin, first.origin + 1, SKIP_BYTES_READ);
}

static bool has_function_at(const struct judge *judge, uint64_t entry) {
  return holds_code_pointer(judge->slots, entry, WORD);
}

// A column that has a pointer to data among those to functions holds a union, and the records have
// tags. What is accessed through it is that data.
static bool is_union(const struct judge *judge, const struct use *use) {
  uint64_t entry = loaded_from(&use->pointer);
  uint64_t stride = least_stride_of(&use->pointer);
  bool is_known = stride > WORD;
  while (!is_known && stride < LONGEST_ENTRY && !has_function_at(judge, entry + stride))
    stride += WORD;
  bool has_data = false;
  for (uint64_t at = entry, last = entry;
       stride > WORD && at - last <= 2 * stride && at - entry < LONGEST_TABLE; at += stride) {
    if (!has_function_at(judge, at))
      has_data |= slot_at(judge->slots, at).pointer != 0;
    else if (has_data)
      return true;
    else
      last = at;
  }
  return false;
}

static void judge_entries(const struct judge *judge, const struct use *use);

// A member of the first record that an entry points to, which stands for that of any.
static struct value in_array(const struct judge *judge, struct value value, uint64_t distance) {
  if (!value.is_among_many)
    return entry_value(judge, value, distance);
  value.origin = source_of(judge->slots, &value, loaded_from(&value) + distance);
  value.field = 0;
  value.is_nested = value.is_among_many = value.is_linked = false;
  return value;
}

static void judge_array(const struct judge *judge, const struct use *use, uint64_t distance) {
  struct use inner = *use;
  inner.pointer = in_array(judge, use->pointer, distance);
  inner.extent = in_array(judge, use->extent, distance);
  judge_entries(judge, &inner);
}

// A table is taken to end where its addresses of code do.
static void judge_entries(const struct judge *judge, const struct use *use) {
  judge_first_entry(judge, use);
  uint64_t limit = use->pointer.flags & IS_ANY_ENTRY ? LONGEST_TABLE : WORD;
  limit = use->is_remote ? min_u64(limit, LONGEST_REMOTE_TABLE) : limit;
  uint64_t stride = least_stride_of(&use->pointer);
  // What is assigned to any entry counts as the first one's, so there is no need to look far.
  uint64_t gap = judge->slots->assignments ? LONGEST_ENTRY : (MOST_FOREIGN_ENTRIES + 1) * stride;
  uint64_t place = loaded_from(&use->pointer);
  for (uint64_t passed = 0, last = 0;
       place && passed < limit && passed <= last + max_u64(gap, stride);
       passed += stride, place = next_entry(judge->slots, &use->pointer, place)) {
    uint64_t distance = place - loaded_from(&use->pointer);
    struct use entry = *use;
    // Neighbours pass for the ends of a range, unless entries are known to be large enough for
    // both.
    entry.is_remote |= use->extent.flags & IS_ANY_ENTRY && stride == WORD;
    entry.pointer = entry_value(judge, use->pointer, distance);
    entry.extent = entry_value(judge, use->extent, distance);
    if (suits(judge, &entry)) {
      last = passed;
      if (use->pointer.is_among_many)
        judge_array(judge, use, distance);
      else
        judge_address(judge, &entry);
    } else if (!passed) {
      return;
    }
  }
}

void judge_use(const struct judge *judge, const struct use *use) {
  const struct value *pointer = &use->pointer;
  // A variable may hold a function at one time, and a structure at another.
  bool is_field = judge->slots->assignments && use->is_by_words;
  if (use->kind == USED_UNSEEN || use->kind == USED_TO_ASSIGN || is_field)
    return;
  if (use->kind == USED_TO_ENTER) {
    judge_entering(judge, use);
  } else if (use->kind == USED_TO_HANDLE) {
    judge_handler(judge, entry_value(judge, *pointer, 0).origin);
  } else if (pointer->form == FORM_SITE) {
    judge_distances(judge, pointer->origin, loaded_from(pointer), pointer->width);
  } else if (pointer->form == FORM_CONTENT) {
    if (!is_vtable(judge->slots, pointer->origin) &&
        (use->kind > USED_TO_WRITE || pointer->is_nested || !is_union(judge, use)))
      judge_entries(judge, use);
  } else {
    struct use plain = *use;
    plain.extent = entry_value(judge, use->extent, 0);
    judge_address(judge, &plain);
  }
}
