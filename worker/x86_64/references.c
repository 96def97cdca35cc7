// References to code that no RIP-relative operand or direct branch shows.
#include "worker/x86_64/x86_64.h"

enum {
  LONGEST_TABLE = 1 << 16,
  MOST_STRANGERS =
      16, // Entries that lead to unrelated code, before a table is taken to have ended.
  MOST_PARTNERS = 64,
  // Nothing marks the end of a table, and the entries of the region's next tables seem to continue
  // it. Reading on is harmless but quadratic, so past this many entries the ends are looked for.
  FREE_ENTRIES = 1 << 20,
  MOST_MISFITS = 16, // Entries that lead into the middle of an instruction, as no real one does.
  RECENT_TABLES = 61,
  MODRM_RIP_MASK = 0xc7,
  MODRM_RIP = 0x05,
};

// The regions that one jumps to. Its split-off part, or the function it is split off, is one.
struct partners {
  uint32_t regions[MOST_PARTNERS];
  size_t count;
};

// One sweep over the tables of a region. The first looks for split-off parts that only a table
// leads to. The second notes the targets that matter to others: those in a partner, and those that
// a patch of this region's entry would overwrite.
struct table_sweep {
  struct partners *partners;
  bool noting;
  size_t entries_read;
  uint64_t recent[RECENT_TABLES];
};

static bool is_partner(const struct partners *partners, uint32_t region) {
  for (size_t i = 0; i < partners->count; i++)
    if (partners->regions[i] == region)
      return true;
  return false;
}

static void add_partner(struct partners *partners, uint32_t region) {
  if (region != NO_INDEX && partners->count < MOST_PARTNERS && !is_partner(partners, region))
    partners->regions[partners->count++] = region;
}

static struct partners find_partners(const struct scanned_region *region) {
  uint64_t start = region->instructions[0].address;
  uint64_t end = end_of(&region->instructions[region->count - 1]);
  struct partners partners = {0};
  // Conditional branches first: unconditional ones are mostly tail calls.
  for (unsigned kind = KIND_BRANCH; kind <= KIND_JUMP; kind++) {
    for (size_t i = 0; i < region->count && partners.count < MOST_PARTNERS; i++) {
      const struct instruction *jump = &region->instructions[i];
      if (jump->kind != kind || (jump->target >= start && jump->target < end))
        continue;
      add_partner(&partners, input_region_at(region->input, jump->target));
    }
  }
  return partners;
}

// Takes the data that `use` names for offsets from itself.
static void read_table(const struct scanned_region *region, const struct instruction *use,
                       struct table_sweep *sweep) {
  const region_vector *regions = &region->input->regions;
  uint64_t start = region->instructions[0].address;
  uint64_t end = end_of(&region->instructions[region->count - 1]);
  struct cursor table = cursor_over(image_bytes_at(&region->input->image, use->target), "table");
  uint64_t previous = 0;
  uint32_t last_stranger = NO_INDEX;
  unsigned misfits = 0;
  for (unsigned i = 0, strangers = 0;
       i < LONGEST_TABLE && strangers < MOST_STRANGERS && misfits < MOST_MISFITS; i++) {
    int32_t entry = (int32_t)cursor_u32(&table);
    // The large code model has entries of 64 bits, whose upper halves only give the sign.
    if (i % 2 && !table.failed && entry == (previous < use->target ? -1 : 0))
      continue;
    uint64_t target = use->target + (uint64_t)entry;
    const struct region *known = last_stranger == NO_INDEX ? NULL : &regions->items[last_stranger];
    bool is_known = known && target - known->address < known->size;
    if (table.failed || (!is_known && target != end && !input_code_at(region->input, target)))
      return;
    if (++sweep->entries_read > FREE_ENTRIES)
      misfits += scan_is_inside_instruction(region->scan, target);
    if (target == previous)
      continue;
    previous = target;
    bool own = target >= start && target <= end;
    uint32_t other = own        ? NO_INDEX
                     : is_known ? last_stranger
                                : input_region_at(region->input, target);
    if (other != NO_INDEX && regions->items[other].address == target)
      add_partner(sweep->partners, other);
    bool shared = is_partner(sweep->partners, other);
    // Many entries into one region are more likely a partner's that is not yet known.
    strangers = own || shared ? 0 : strangers + (sweep->noting || other != last_stranger);
    last_stranger = other;
    if (sweep->noting && (shared || (own && target - start < LONGEST_PATCH)))
      scan_note(region->scan, REFERENCE_TABLE, use->address, target);
  }
}

static void read_tables(const struct scanned_region *region, struct partners *partners,
                        bool noting) {
  struct table_sweep sweep = {.partners = partners, .noting = noting};
  for (const struct instruction *use = region->instructions;
       use < region->instructions + region->count; use++) {
    if (use->use != USE_ADDRESS)
      continue;
    uint64_t *recent = &sweep.recent[use->target % RECENT_TABLES];
    if (sweep.entries_read <= FREE_ENTRIES || *recent != use->target)
      read_table(region, use, &sweep);
    *recent = use->target;
  }
}

static void note_absolute_operands(const struct scanned_region *region,
                                   const struct instruction *instruction) {
  const uint8_t *code = code_in(region, instruction);
  if (instruction->immediate)
    scan_note(region->scan, REFERENCE_FIXED, instruction->address,
              load_le(code + instruction->immediate,
                      min_u64(sizeof(uint64_t), instruction->size - instruction->immediate)));
  if (instruction->displacement && instruction->kind == KIND_PLAIN && instruction->use == USE_NONE)
    scan_note(region->scan, REFERENCE_READ, instruction->address,
              load_le(code + instruction->displacement, sizeof(uint32_t)));
}

static bool may_name_table(const struct input *input, const struct instruction *use) {
  if (use->use != USE_ADDRESS || input_code_at(input, use->target))
    return false;
  struct cursor table = cursor_over(image_bytes_at(&input->image, use->target), "table");
  int32_t first = (int32_t)cursor_u32(&table);
  uint64_t target = use->target + (uint64_t)first;
  return !table.failed && (input_code_at(input, target) || input_code_at(input, target - 1));
}

static bool jumps_by_register(const struct input *input, const struct instruction *jump) {
  return jump->kind == KIND_JUMP ? input_is_jump_thunk(input, jump->target)
                                 : jump->kind == KIND_INDIRECT_JUMP && !jump->displacement;
}

// The jump need not be seen: it may be a retpoline's return, or lie in a split-off part. Only for a
// table among the code is it needed, since most addresses of code are not tables.
void x86_find_references(const struct scanned_region *region) {
  bool absolute = !region->input->image.position_independent;
  bool may_dispatch = false;
  for (size_t i = 0; i < region->count; i++) {
    const struct instruction *instruction = &region->instructions[i];
    may_dispatch = may_dispatch || jumps_by_register(region->input, instruction) ||
                   may_name_table(region->input, instruction);
    if (absolute)
      note_absolute_operands(region, instruction);
  }
  if (may_dispatch) {
    struct partners partners = find_partners(region);
    read_tables(region, &partners, false);
    read_tables(region, &partners, true);
  }
}

static bool starts_short_branch(uint8_t byte) {
  return (byte & 0xf0) == OP_JCC_SHORT || byte == OP_JMP_SHORT ||
         (byte >= OP_LOOPNE && byte <= OP_JRCXZ);
}

// Whether a 32-bit displacement from the next instruction may follow the byte at `offset`.
static bool precedes_displacement(const uint8_t *code, size_t offset) {
  uint8_t byte = code[offset];
  return byte == OP_CALL || byte == OP_JMP_NEAR || (byte & MODRM_RIP_MASK) == MODRM_RIP ||
         ((byte & 0xf0) == OP_JCC_NEAR && offset && code[offset - 1] == OP_ESCAPE);
}

void x86_find_possible_references(struct bytes code, uint64_t address, struct scan *scan) {
  for (size_t offset = 0; offset + 1 < code.size; offset++) {
    uint64_t field = address + offset + 1;
    const uint8_t *bytes = code.data + offset + 1;
    if (starts_short_branch(code.data[offset]))
      scan_note(scan, REFERENCE_POSSIBLE, 0, field + 1 + (uint64_t)(int8_t)bytes[0]);
    if (offset + 1 + sizeof(uint32_t) <= code.size && precedes_displacement(code.data, offset))
      scan_note(scan, REFERENCE_POSSIBLE, 0,
                field + sizeof(uint32_t) + (uint64_t)(int32_t)load_le(bytes, sizeof(uint32_t)));
  }
}
