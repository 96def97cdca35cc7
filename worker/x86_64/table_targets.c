// Where a region's jump tables may lead. Old code goes on using them, so no patch may cover such a
// place. Nothing marks the end of a table, so it is read until its entries stop making sense.
#include "worker/x86_64/x86_64.h"

enum {
  // Entries in a row that lead to unrelated code, before a table is taken to have ended. One that
  // leads into the middle of a function is less likely to be real, and counts for more. A clone
  // without a bound reaches as far (MOST_FOREIGN_ENTRIES in worker/ir/dispatches.c).
  MOST_STRANGERS = 256,
  WEIGHT_IN_FUNCTION = 16,
  // The entries of the region's next tables seem to continue one. Reading on is harmless but
  // quadratic, so past this many entries the ends are looked for.
  FREE_ENTRIES = 1 << 20,
  MOST_MISFITS = 16, // Entries that lead into the middle of an instruction, as no real one does.
  RECENT_TABLES = 61,
};

// A region's tables are read twice. The first time finds split-off parts that only a table leads
// to. The second notes the targets in a partner, and those that a patch of any entry would cover.
struct sweep {
  const struct scanned_region *region;
  struct arena arena;
  // The starts of the regions that it jumps to, in order. Its split-off part is among them, or the
  // function that it is split off.
  address_vector partners;
  address_vector found; // Further ones, in no order.
  bool noting;
  size_t entries_read;
  uint64_t recent[RECENT_TABLES];
};

static void find_partners(struct sweep *sweep) {
  const struct scanned_region *region = sweep->region;
  const struct region extent = scanned_extent(region);
  for (const struct instruction *jump = region->instructions;
       jump < region->instructions + region->count; jump++) {
    const struct region *partner =
        is_direct_branch(jump) && jump->target - extent.address >= extent.size
            ? input_region_around(region->input, jump->target)
            : NULL;
    if (partner)
      vector_push(&sweep->arena, &sweep->partners, partner->address);
  }
  vector_sort(&sweep->partners);
}

static void note_if_early(const struct scanned_region *region, const struct region *around,
                          uint64_t target) {
  if (!around || target == around->address || target - around->address >= LONGEST_PATCH)
    return;
  struct instruction instruction;
  uint64_t at = around->address;
  for (; at < target; at = end_of(&instruction))
    input_decode(region->input, at, &instruction);
  if (at == target)
    scan_note(region->scan, REFERENCE_POSSIBLE, 0, target);
}

// Zero for none. The larger code models give it by its distance from the GOT.
static uint64_t address_formed(const struct scanned_region *region, const struct instruction *use) {
  return use->use == USE_ADDRESS ? use->target
                                 : input_address_from_got(region->input, code_in(region, use), use);
}

// Takes the data at `address`, which `use` names, for offsets from itself.
static void read_offsets(struct sweep *sweep, const struct instruction *use, uint64_t address) {
  const struct scanned_region *region = sweep->region;
  const struct region extent = scanned_extent(region);
  struct cursor table = cursor_over(image_bytes_at(&region->input->image, address), "table");
  uint64_t previous = 0;
  const struct region *last = NULL;
  unsigned misfits = 0;
  for (unsigned i = 0, strangers = 0; strangers <= MOST_STRANGERS && misfits < MOST_MISFITS; i++) {
    int32_t entry = (int32_t)cursor_u32(&table);
    // The large code model has entries of 64 bits, whose upper halves only give the sign.
    if (i % 2 && !table.failed && entry == (previous < address ? -1 : 0))
      continue;
    uint64_t target = address + (uint64_t)entry;
    bool is_own = target - extent.address <= extent.size;
    bool is_known = last && target - last->address < last->size;
    if (table.failed || (!is_known && !is_own && !input_code_at(region->input, target)))
      return;
    if (++sweep->entries_read > FREE_ENTRIES)
      misfits += scan_is_inside_instruction(region->scan, target);
    if (target == previous)
      continue;
    previous = target;
    const struct region *other = is_own     ? NULL
                                 : is_known ? last
                                            : input_region_around(region->input, target);
    bool is_shared = other && vector_find(&sweep->partners, other->address);
    if (other && other->address == target && !is_shared) {
      vector_push(&sweep->arena, &sweep->found, target);
      is_shared = true;
    }
    // Many entries into one region are more likely a partner's that is not yet known.
    if (!is_own && (!other || other->address == target))
      strangers++;
    else if (is_own || is_shared)
      strangers = 0;
    else if (sweep->noting || other != last)
      strangers += WEIGHT_IN_FUNCTION;
    last = other;
    if (sweep->noting && (is_shared || (is_own && target - extent.address < LONGEST_PATCH)))
      scan_note(region->scan, REFERENCE_TABLE, use->address, target);
    else if (sweep->noting)
      note_if_early(region, other, target);
  }
}

static void read_all_offsets(struct sweep *sweep) {
  const struct scanned_region *region = sweep->region;
  sweep->entries_read = 0;
  memset(sweep->recent, 0, sizeof sweep->recent);
  for (const struct instruction *use = region->instructions;
       use < region->instructions + region->count; use++) {
    uint64_t address = address_formed(region, use);
    if (!address)
      continue;
    uint64_t *recent = &sweep->recent[address % RECENT_TABLES];
    if (sweep->entries_read <= FREE_ENTRIES || *recent != address)
      read_offsets(sweep, use, address);
    *recent = address;
  }
}

// At a fixed address, aligned words of data are all noted. Narrow and unaligned entries are not.
static void read_odd_pointers(struct sweep *sweep, uint64_t address) {
  const struct input *input = sweep->region->input;
  struct cursor table = cursor_over(image_bytes_at(&input->image, address), "table");
  const struct region extent = scanned_extent(sweep->region);
  for (unsigned i = 0, strangers = 0;
       strangers < MOST_STRANGERS && sweep->entries_read++ < FREE_ENTRIES; i++) {
    uint64_t target = cursor_u32(&table);
    if (i % 2 && !target && address % sizeof(uint64_t))
      continue;
    if (!input_code_at(input, target))
      return;
    strangers = target - extent.address < extent.size ? 0 : strangers + 1;
    note_if_early(sweep->region, input_region_around(input, target), target);
  }
}

static void read_all_odd_pointers(struct sweep *sweep) {
  const struct scanned_region *region = sweep->region;
  sweep->entries_read = 0;
  for (const struct instruction *use = region->instructions;
       use < region->instructions + region->count; use++) {
    size_t field = use->displacement ? use->displacement : use->immediate;
    if (use->use == USE_ADDRESS)
      read_odd_pointers(sweep, use->target);
    else if (!use->use && field && field + sizeof(uint32_t) <= use->size)
      read_odd_pointers(sweep, load_le(code_in(region, use) + field, sizeof(uint32_t)));
  }
}

static bool may_be_table(const struct input *input, uint64_t address) {
  if (!address || input_code_at(input, address))
    return false;
  struct cursor table = cursor_over(image_bytes_at(&input->image, address), "table");
  uint64_t target = address + (uint64_t)(int32_t)cursor_u32(&table);
  return !table.failed && (input_code_at(input, target) || input_code_at(input, target - 1));
}

static bool may_jump_by_table(const struct input *input, const struct instruction *jump) {
  if (jump->kind == KIND_JUMP)
    return input_is_jump_thunk(input, jump->target);
  return jump->kind == KIND_INDIRECT_JUMP &&
         (!jump->displacement || (!jump->use && !input->image.position_independent));
}

// The jump need not be seen: it may be a retpoline's return, or lie in a split-off part. Only for a
// table among the code is it needed, since most addresses of code are not tables.
static bool may_dispatch(const struct scanned_region *region) {
  for (size_t i = 0; i < region->count; i++)
    if (may_jump_by_table(region->input, &region->instructions[i]) ||
        may_be_table(region->input, address_formed(region, &region->instructions[i])))
      return true;
  return false;
}

void x86_find_table_targets(const struct scanned_region *region) {
  if (!may_dispatch(region))
    return;
  struct sweep sweep = {.region = region};
  find_partners(&sweep);
  read_all_offsets(&sweep);
  vector_append(&sweep.arena, &sweep.partners, sweep.found.items, sweep.found.count);
  vector_sort(&sweep.partners);
  sweep.noting = true;
  read_all_offsets(&sweep);
  if (!region->input->image.position_independent)
    read_all_odd_pointers(&sweep);
  arena_release(&sweep.arena);
}
