// Code forms an address in two steps: `adrp` gives its page, and `add` or a load the rest. The two
// may be far apart, and one page may serve many additions. They are a pair if they
// lie in one run of straight code, and the page has no other use.
#include "worker/aarch64/target.h"

enum {
  MOST_OPEN_PAGES = 64,
  WORDS_IN_PAGE = A64_PAGE / A64_SIZE,
  LONGEST_PAIR = 256, // In bytes, from an adrp to the end of its value's life.
};

// Pages of code whose uses could not be followed.
struct open_pages {
  const struct instruction *items[MOST_OPEN_PAGES];
  size_t count;
};

static uint32_t word_of(const struct scanned_region *region, size_t index) {
  const struct instruction *instruction = &region->instructions[index];
  if (instruction->kind == KIND_INVALID)
    return 0;
  return a64_word(code_in(region, instruction));
}

static bool overlaps_code(const struct input *input, uint64_t page) {
  vector_each (range, &input->code)
    if (page < range->end && page + A64_PAGE > range->start)
      return true;
  return false;
}

// Notes the uses of an adrp's page in the straight code after it. Returns whether that is all.
static bool follow_page(const struct scanned_region *region, size_t adrp) {
  const struct instruction *page = &region->instructions[adrp];
  unsigned number = a64_rd(word_of(region, adrp));
  for (size_t i = adrp + 1; i < min_u64(region->count, adrp + LONGEST_PAIR / A64_SIZE); i++) {
    const struct instruction *instruction = &region->instructions[i];
    uint32_t word = word_of(region, i);
    struct effects effects = a64_effects(word);
    uint64_t offset = a64_immediate_12(word);
    if (a64_is_add_immediate(word) && a64_rn(word) == number)
      scan_note(region->scan, REFERENCE_FIXED, page->address, page->target + offset);
    else if (a64_has_unsigned_offset(word) && a64_rn(word) == number)
      scan_note(region->scan, REFERENCE_READ, page->address,
                page->target + (offset << a64_access_shift(word)));
    else if (effects.reads & REGISTER_BIT(number) || ends_block(instruction) ||
             is_call(instruction))
      return false;
    if (effects.kills & REGISTER_BIT(number))
      return true;
  }
  return false;
}

// The offset in `code` of the addition that makes a pair with the adrp at its start, or zero.
static size_t find_addition(struct bytes code) {
  unsigned number = a64_rd(a64_word(code.data));
  size_t addition = 0;
  for (size_t at = A64_SIZE; at + A64_SIZE <= min_u64(code.size, LONGEST_PAIR); at += A64_SIZE) {
    struct instruction instruction;
    a64_decode((struct bytes){code.data + at, A64_SIZE}, 0, &instruction);
    uint32_t word = a64_word(code.data + at);
    struct effects effects = a64_effects(word);
    if (!addition && a64_is_add_immediate(word) && a64_rn(word) == number)
      addition = at;
    else if ((effects.reads | (addition ? 0 : effects.writes)) & REGISTER_BIT(number) ||
             ends_block(&instruction) || is_call(&instruction))
      return 0;
    if (effects.kills & REGISTER_BIT(number))
      return addition;
  }
  return 0;
}

uint64_t a64_complete_page(struct bytes code, const struct instruction *page) {
  size_t addition = find_addition(code);
  return addition ? page->target + a64_immediate_12(a64_word(code.data + addition)) : 0;
}

// Notes the function whose address the adrp forms as half of a pair, if there is one.
static bool note_pair(const struct scanned_region *region, const struct instruction *page) {
  struct bytes code = {code_in(region, page),
                       end_of(&region->instructions[region->count - 1]) - page->address};
  uint64_t address = a64_complete_page(code, page);
  if (!address || !input_starts_region(region->input, address))
    return false;
  scan_note(region->scan, REFERENCE_ADDRESS, page->address, address);
  return true;
}

// Any addition in the region might complete the page, and so might none at all. So might one in
// another region, since clang's outliner parts the two instructions.
static void note_possible_uses(const struct scanned_region *region,
                               const struct instruction *page) {
  bool seen[WORDS_IN_PAGE] = {true};
  scan_note(region->scan, REFERENCE_POSSIBLE, page->address, page->target);
  for (size_t i = 0; i < region->count; i++) {
    uint32_t word = word_of(region, i);
    uint32_t offset = a64_immediate_12(word);
    if (!a64_is_add_immediate(word) || a64_rn(word) == A64_SP || offset % A64_SIZE ||
        seen[offset / A64_SIZE])
      continue;
    seen[offset / A64_SIZE] = true;
    scan_note(region->scan, REFERENCE_POSSIBLE, page->address, page->target + offset);
  }
}

static bool is_new_page(struct open_pages *open, const struct instruction *page) {
  for (size_t i = 0; i < min_u64(open->count, MOST_OPEN_PAGES); i++)
    if (open->items[i]->target == page->target)
      return false;
  open->items[open->count++ % MOST_OPEN_PAGES] = page;
  return true;
}

static bool holds_unwind_index(const struct input *input, uint64_t page) {
  const Elf64_Phdr *index = image_segment_of_type(&input->image, PT_GNU_EH_FRAME);
  return index && index->p_vaddr - page < A64_PAGE;
}

// A linker's fix for erratum 843419 turns an adrp into an adr of the page.
static bool forms_page_of_front(const struct input *input, const struct instruction *instruction) {
  uint64_t page = instruction->target;
  return (instruction->use == USE_PAGE || instruction->use == USE_ADDRESS) && !(page % A64_PAGE) &&
         (page == input->front_start - input->front_start % A64_PAGE ||
          page == input->unwind_start - input->unwind_start % A64_PAGE ||
          page == input->dynamic_address - input->dynamic_address % A64_PAGE ||
          input_is_in_dynamic(input, page) ||
          page == input->header_slot - input->header_slot % A64_PAGE ||
          input_is_near_front(input, page) || holds_unwind_index(input, page));
}

// Which registers may hold one page before each of a region's instructions.
struct page_flow {
  const struct scanned_region *region;
  struct arena *arena;
  uint64_t page;
  register_set *holders;
  index_vector pending;
};

static void flow_to(struct page_flow *flow, uint64_t index, register_set holders) {
  if (index >= flow->region->count || !(holders & ~flow->holders[index]))
    return;
  flow->holders[index] |= holders;
  vector_push(flow->arena, &flow->pending, (uint32_t)index);
}

// The page also flows past a jump or a return, since a table may lead to what follows.
static void flow_through(struct page_flow *flow, uint32_t index) {
  const struct scanned_region *region = flow->region;
  const struct instruction *instruction = &region->instructions[index];
  uint32_t word = word_of(region, index);
  register_set holders = flow->holders[index] & ~a64_effects(word).kills;
  if (a64_is_wide_move(word) && flow->holders[index] & REGISTER_BIT(a64_rm(word)))
    holders |= REGISTER_BIT(a64_rd(word));
  flow_to(flow, index + 1, holders);
  if (is_direct_branch(instruction))
    flow_to(flow, (instruction->target - region->instructions->address) / A64_SIZE, holders);
}

static void note_uses_of_page(const struct page_flow *flow) {
  for (size_t i = 0; i < flow->region->count; i++) {
    uint32_t word = flow->holders[i] ? word_of(flow->region, i) : 0;
    bool is_addition = a64_is_add_immediate(word);
    if (flow->holders[i] & REGISTER_BIT(a64_rn(word)) &&
        (is_addition || a64_has_unsigned_offset(word)))
      scan_note(flow->region->scan, REFERENCE_FRONT, flow->region->instructions[i].address,
                flow->page + ((uint64_t)a64_immediate_12(word)
                              << (is_addition ? 0 : a64_access_shift(word))));
  }
}

// Follows the page that the instruction at `first` forms, from there and from all that do the same.
static void follow_front_page(const struct scanned_region *region, size_t first, bool *is_done) {
  struct arena scratch = {0};
  struct page_flow flow = {.region = region,
                           .arena = &scratch,
                           .page = region->instructions[first].target,
                           .holders = arena_new_array(&scratch, register_set, region->count)};
  for (size_t i = first; i < region->count; i++) {
    const struct instruction *instruction = &region->instructions[i];
    if (instruction->target != flow.page || !forms_page_of_front(region->input, instruction))
      continue;
    is_done[i] = true;
    flow_to(&flow, i + 1, REGISTER_BIT(a64_rd(word_of(region, i))));
  }
  while (flow.pending.count)
    flow_through(&flow, flow.pending.items[--flow.pending.count]);
  note_uses_of_page(&flow);
  arena_release(&scratch);
}

// Compilers hoist an adrp out of a loop, and may put its use in a block after the epilogue.
static void note_uses_of_front(const struct scanned_region *region) {
  struct arena scratch = {0};
  bool *is_done = NULL;
  for (size_t i = 0; i < region->count; i++) {
    if (!forms_page_of_front(region->input, &region->instructions[i]))
      continue;
    if (!is_done)
      is_done = arena_new_array(&scratch, bool, region->count);
    if (!is_done[i])
      follow_front_page(region, i, is_done);
  }
  arena_release(&scratch);
}

// The large code model builds an absolute address from a movz and three movk, among which other
// instructions may be scheduled.
bool a64_built_number(const struct input *input, uint64_t address, uint64_t *number) {
  unsigned built = a64_rd(a64_word(input_code_from(input, address).data));
  uint64_t known = 0;
  *number = 0;
  for (uint64_t back = 0; back < LONGEST_PAIR; back += A64_SIZE) {
    struct bytes code = input_code_from(input, address - back);
    if (code.size < A64_SIZE)
      return false;
    uint32_t word = a64_word(code.data);
    if (!(a64_effects(word).writes & REGISTER_BIT(built)))
      continue;
    if (!a64_is_movk(word) && !a64_is_movz(word))
      return false;
    unsigned shift = 16 * a64_field(word, 22, 21);
    *number |= (uint64_t)a64_field(word, 20, 5) << shift & ~known;
    known |= (uint64_t)UINT16_MAX << shift;
    if (a64_is_movz(word))
      return true;
  }
  return false;
}

static void note_built_addresses(const struct scanned_region *region) {
  for (size_t i = 0; i < region->count; i++) {
    uint64_t address = region->instructions[i].address;
    uint64_t number = 0;
    if (a64_adds_bits(word_of(region, i)) && a64_built_number(region->input, address, &number))
      scan_note(region->scan, REFERENCE_FIXED, address, number);
  }
}

void a64_find_references(const struct scanned_region *region) {
  if (!region->input->image.position_independent)
    note_built_addresses(region);
  note_uses_of_front(region);
  struct open_pages open = {.count = 0};
  for (size_t i = 0; i < region->count; i++) {
    const struct instruction *instruction = &region->instructions[i];
    if (instruction->use == USE_PAGE && overlaps_code(region->input, instruction->target) &&
        !note_pair(region, instruction) && !follow_page(region, i) &&
        is_new_page(&open, instruction))
      note_possible_uses(region, instruction);
  }
}

void a64_find_possible_references(struct bytes code, uint64_t address, struct scan *scan) {
  uint64_t pages[A64_SP + 1] = {0};
  uint32_t has_page = 0;
  for (size_t at = -address % A64_SIZE; at + A64_SIZE <= code.size; at += A64_SIZE) {
    struct instruction instruction;
    uint32_t word = a64_word(code.data + at);
    a64_decode((struct bytes){code.data + at, A64_SIZE}, address + at, &instruction);
    if (instruction.use == USE_PAGE) {
      pages[a64_rd(word)] = instruction.target;
      has_page |= 1U << a64_rd(word);
    } else if (instruction.target) {
      scan_note(scan, REFERENCE_POSSIBLE, instruction.address, instruction.target);
    } else if (a64_is_add_immediate(word) && a64_bit(has_page, a64_rn(word))) {
      scan_note(scan, REFERENCE_POSSIBLE, instruction.address,
                pages[a64_rn(word)] + a64_immediate_12(word));
    }
  }
}
