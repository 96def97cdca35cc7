// Few instructions form an address of code or of a table of such, and nearly all of those addresses
// are only called or stored. So each gets a short walk, and only one that seems to be put to
// another use gets a thorough one.
#include "worker/evidence/evidence.h"

#include "worker/evidence/anchors.h"
#include "worker/evidence/judge.h"

enum {
  SHORT_LEAD_IN = 40, // In bytes.
  LONG_LEAD_IN = 128,
  MOST_FULL_WALKS = 100, // In one function.
  MOST_THOROUGH_WALKS = 24,
  MOST_VALUES = 8,     // Of one variable.
  THREAD_OBJECT = 256, // In bytes, as far as its fields are looked for.
  PAGE = 4096,
};

struct evidence {
  struct slots slots;
  struct flow *flow;
};

struct accusation {
  uint64_t origin;
  uint64_t call; // If set, the only place in doubt: its callee was not known.
};
typedef VECTOR(struct accusation) accusation_vector;

struct search {
  struct judge judge;
  struct outlook outlook;
  const struct scanned_region *region;
  accusation_vector accused;
  variable_use_vector *variables; // NULL in a search for what is read from them.
  size_t most_values;             // In that search, of any variable that the region names.
  bool fetches_lookup;    // The function loads the address of dlsym, to call it through a register.
  bool fetches_protector; // The same for mprotect.
  uint64_t landmark;      // That of the latest call which gave one.
};

static struct evidence *evidence_of(struct input *input) {
  if (!input->evidence) {
    input->evidence = arena_new(&input->arena, struct evidence);
    slots_read(input, &input->evidence->slots);
    input->evidence->flow = flow_create(&input->evidence->slots);
  }
  return input->evidence;
}

static void note_variable(const struct search *search, uint64_t address, uint64_t stored,
                          uint32_t size) {
  const struct input *input = search->judge.input;
  if (!search->variables || !is_variable(input, address))
    return;
  // Code between the functions is scanned with the one before it, or else with the first.
  size_t after = vector_lower_bound(&input->regions, search->region->instructions->address + 1);
  vector_push(search->judge.arena, search->variables,
              {address, stored, size, (uint32_t)(after ? after - 1 : 0)});
}

static void note_assigned(const struct search *search, uint64_t address, uint64_t stored) {
  uint64_t variable = variable_of(address);
  note_variable(search, address, stored, 0);
  if (variable)
    note_variable(search, variable, object_of(variable), 0);
}

// What was taken from a table may be any of its first entries.
static void note_values(const struct search *search, uint64_t address, const struct value *value) {
  const struct slots *slots = search->judge.slots;
  if (is_plain(value, VALUE_ADDRESS) && !(value->flags & ~IS_MOVED))
    note_assigned(search, address, amount_of(value));
  if (value->kind != VALUE_ADDRESS || value->form != FORM_CONTENT || !points_at_code(value))
    return;
  uint64_t entry = loaded_from(value);
  for (unsigned i = 0; i < (value->flags & IS_ANY_ENTRY ? MOST_VALUES : 1); i++) {
    uint64_t function = slot_at(slots, source_of(slots, value, entry)).pointer;
    if (!input_starts_region(slots->input, function))
      return;
    note_assigned(search, address, function);
    entry = next_entry(slots, value, entry);
  }
}

// Notes that variables in the range may be read. In the second search, says whether any matters.
static bool name_variables(struct search *search, uint64_t address, uint32_t size) {
  note_variable(search, address, 0, size);
  size_t values = count_assignments(search->judge.slots, address, size);
  search->most_values = max_u64(search->most_values, values);
  return values;
}

// Functions that only say where they are mark the ends of a range. GNAT's runtime asks two of them,
// and leaves the frames of all code in between out of its tracebacks.
static void note_landmark(struct search *search, uint64_t landmark) {
  if (search->landmark)
    add_finding(&search->judge, min_u64(search->landmark, landmark),
                max_u64(search->landmark, landmark), SKIP_BOUNDS_TESTED);
  search->landmark = landmark;
}

static bool is_promising_call(struct search *search, uint64_t function) {
  struct giver giver = giver_at(search->judge.flow, function);
  if (giver.landmark)
    note_landmark(search, giver.landmark);
  bool reads_assigned = giver.variable && name_variables(search, giver.variable, giver.size);
  return search->variables ? giver.hands_out_code : reads_assigned;
}

// Where a thread-local variable is found in several steps, the first says little about which.
static bool name_thread_variables(struct search *search, const struct step *step,
                                  uint64_t address) {
  const Elf64_Phdr *segment = &search->judge.slots->thread_segment;
  uint32_t size = (uint32_t)(segment->p_memsz + segment->p_align);
  if (step->kind == STEP_SUM && is_thread_slot(search->judge.slots, address))
    return name_variables(search, THREAD_BLOCK, size);
  return step->kind == STEP_SUM && is_thread_address(address) &&
         name_variables(search, address, THREAD_OBJECT);
}

// Whether a step that involves this address may start something worth following.
static bool is_promising(struct search *search, const struct step *step, uint64_t address) {
  const struct input *input = search->judge.input;
  uint32_t reach = input->target->steps->table_reach;
  bool loads_word = step->kind == STEP_LOAD && step->size == WORD;
  struct slot slot = loads_word ? slot_at(search->judge.slots, address) : (struct slot){0};
  uint64_t pointer = slot.pointer;
  bool reads_assigned = step->kind == STEP_SUM && name_variables(search, address, reach);
  reads_assigned |= loads_word && name_variables(search, address, 1);
  reads_assigned |= name_thread_variables(search, step, address);
  reads_assigned |= pointer && name_variables(search, pointer, reach);
  // A function may be called through a register.
  uint64_t function = step->kind == STEP_SUM ? address : pointer;
  reads_assigned |= lies_in_code(input, function) && is_promising_call(search, function);
  if (!search->variables)
    return reads_assigned;
  if (step->kind == STEP_SUM)
    judge_possible_handler(&search->judge, address);
  uint64_t behind = step->kind == STEP_SUM && lies_in_code(input, address)
                        ? input_slot_behind(search->judge.input, address)
                        : 0;
  search->fetches_protector |=
      may_change_access(behind ? slot_at(search->judge.slots, behind).function : slot.function);
  if (may_find_export(search->judge.slots, &slot))
    return search->fetches_lookup = true;
  if (step->kind == STEP_STORE)
    return image_is_constant(&input->image, address, 1) || lies_in_code(input, address);
  if (step->kind != STEP_LOAD || lies_in_code(input, address) || step->index != STEP_NOTHING ||
      (step->base != STEP_NOTHING && !step->is_relative))
    return interest_in(&search->outlook, address);
  return (pointer || slot.is_base) && interest_in(&search->outlook, pointer);
}

static bool has_promising_use(struct search *search, size_t index, const struct step *page) {
  const struct scanned_region *region = search->region;
  uint64_t start = (uint64_t)page->offset;
  bool is_used = false;
  for (size_t i = index + 1; i < min_u64(region->count, index + PAGE_USE_REACH); i++) {
    const struct instruction *next = &region->instructions[i];
    if (next->kind != KIND_PLAIN)
      continue;
    struct steps steps;
    input_list_steps(search->judge.input, code_in(region, next), next, &steps);
    for (const struct step *step = steps.items; step < steps.items + steps.count; step++) {
      is_used |= step->base == page->result;
      struct step whole = *step;
      whole.base = STEP_NOTHING;
      if (step->base == page->result &&
          is_promising(search, &whole, start + (uint64_t)step->offset))
        return true;
      if (is_used && step->kind != STEP_STORE && step->result == page->result)
        return false;
    }
  }
  return !is_used;
}

// A page of code may also hold the addresses of variables, whose readers must be noted.
static bool is_promising_page(struct search *search, size_t index, const struct step *page) {
  const struct input *input = search->judge.input;
  uint64_t start = (uint64_t)page->offset;
  return has_promising_use(search, index, page) ||
         (search->variables && start + PAGE > input->code_start &&
          start <= input->code_start + input->code_span);
}

// An access to a pair of words has a step for the second.
static bool may_name_place(const struct slots *slots, int64_t number) {
  return may_be_address(slots, (uint64_t)number) || may_be_address(slots, (uint64_t)number + WORD);
}

static bool may_hold_address(const struct search *search, const struct instruction *instruction) {
  const struct slots *slots = search->judge.slots;
  const struct step_hooks *hooks = slots->input->target->steps;
  const uint8_t *code = code_in(search->region, instruction);
  if (hooks->uses_thread_pointer(code))
    return true;
  // A negative number may be the distance of a thread-local variable.
  if (instruction->immediate && code[instruction->size - 1] == UINT8_MAX)
    return true;
  if (slots->input->image.position_independent)
    return false;
  if (instruction->immediate) {
    int32_t number = (int32_t)load_le(code + instruction->immediate, sizeof number);
    bool is_wide = instruction->immediate + sizeof number < instruction->size;
    if (is_wide || number < 0 || may_be_address(slots, (uint64_t)number))
      return true;
  }
  if (instruction->displacement)
    return may_name_place(slots,
                          (int32_t)load_le(code + instruction->displacement, sizeof(int32_t)));
  return hooks->completes_number && hooks->completes_number(code);
}

static bool is_start(struct search *search, size_t index) {
  const struct instruction *instruction = &search->region->instructions[index];
  const struct slots *slots = search->judge.slots;
  if (is_call(instruction)) {
    struct slot called = slot_called(slots, instruction);
    return is_promising_call(search, called.pointer) ||
           (search->variables && may_find_export(slots, &called));
  }
  if (instruction->use == USE_ADDRESS)
    return is_promising(search, &(struct step){.kind = STEP_SUM}, instruction->target);
  uint64_t distant =
      input_address_from_got(slots->input, code_in(search->region, instruction), instruction);
  if (distant)
    return is_promising(search, &(struct step){.kind = STEP_SUM}, distant) ||
           is_promising(
               search,
               &(struct step){
                   .kind = STEP_LOAD, .base = STEP_NOTHING, .index = STEP_NOTHING, .size = WORD},
               distant);
  if (instruction->kind != KIND_PLAIN ||
      (!instruction->use && !may_hold_address(search, instruction)))
    return false;
  struct steps steps;
  input_list_steps(search->judge.input, code_in(search->region, instruction), instruction, &steps);
  for (const struct step *step = steps.items; step < steps.items + steps.count; step++) {
    uint64_t address = address_named_by(slots, step);
    if (step->kind == STEP_PAGE)
      return is_promising_page(search, index, step);
    if ((step->is_relative || may_be_address(slots, address)) &&
        is_promising(search, step, address))
      return true;
  }
  return false;
}

static bool starts_from_anchor(struct search *search, struct anchors *anchors, size_t index) {
  const struct slots *slots = search->judge.slots;
  struct steps steps;
  follow_anchors(anchors, search->judge.input, search->region, &search->region->instructions[index],
                 &steps);
  bool is_worth = false;
  for (const struct step *step = steps.items; step < steps.items + steps.count; step++) {
    uint64_t address = (uint64_t)step->offset;
    if (!is_variable(slots->input, address)) {
      is_worth |= search->variables && step->kind == STEP_SUM &&
                  interest_in(&search->outlook, address) == INTEREST_TABLE;
      continue;
    }
    uint32_t size = step->kind == STEP_LOAD ? WORD : FOLLOWED_FIELDS * WORD;
    bool is_assigned = name_variables(search, address, size);
    is_worth |= search->variables ? holds_code_pointer(slots, address, size) : is_assigned;
  }
  return is_worth;
}

// What lies there is in no function, but a thorough walk may find the range's end among them.
static bool may_start_range(const struct slots *slots, const struct use *use) {
  uint64_t address = use->pointer.origin;
  return address == slots->image_start ||
         (use->kind == USED_TO_READ && use->pointer.kind == VALUE_ADDRESS &&
          starts_code(slots, address) && !input_starts_region(slots->input, address));
}

// Notes the address that a short walk was about if it deserves a thorough one, and says whether.
static bool accuse(struct search *search, const struct uses *uses) {
  size_t accused = search->accused.count;
  for (const struct use *use = uses->items; use < uses->items + uses->count; use++) {
    if (use->kind == USED_TO_ASSIGN)
      note_values(search, amount_of(&use->extent), &use->pointer);
    size_t before = search->judge.findings->count;
    judge_use(&search->judge, use);
    if (use->kind == USED_UNSEEN)
      vector_push(search->judge.arena, &search->accused, {use->pointer.origin, use->place});
    else if (search->judge.findings->count > before || may_start_range(search->judge.slots, use))
      vector_push(search->judge.arena, &search->accused, {use->pointer.origin, 0});
  }
  return search->accused.count > accused;
}

static bool is_accused(const struct search *search, const struct use *use) {
  accusation_vector same;
  vector_slice(&same, &search->accused, use->pointer.origin, use->pointer.origin + 1);
  vector_each (accusation, &same)
    if (!accusation->call || (accusation->call == use->place && use->doubt <= MOST_DOUBT))
      return true;
  return false;
}

static void judge_accused(const struct search *search, struct start start) {
  const struct uses *uses = find_uses(search->judge.flow, start, EFFORT_THOROUGH);
  for (const struct use *use = uses->items; use < uses->items + uses->count; use++)
    if (is_accused(search, use))
      judge_use(&search->judge, use);
}

// Only listed instructions are known to start where they do, and the last may lie further back.
static struct start start_at(const struct search *search, size_t index, uint64_t reach) {
  const struct instruction *instructions = search->region->instructions;
  uint64_t address = instructions[index].address;
  const struct instruction *first = &instructions[index];
  while (first > instructions && first[-1].kind <= KIND_BRANCH &&
         address - first[-1].address <= (first->address == address ? LONG_LEAD_IN : reach))
    first--;
  return (struct start){instructions->address, first->address, address, search->outlook,
                        search->fetches_lookup};
}

// A page may be completed in several ways. To be sure of a label, only the first counts.
static bool may_form_label(struct input *input, const struct scanned_region *region, bool is_sure) {
  const struct region extent = scanned_extent(region);
  for (const struct instruction *instruction = region->instructions;
       instruction < region->instructions + region->count; instruction++) {
    uint64_t formed = instruction->use == USE_ADDRESS ? instruction->target : 0;
    if (instruction->immediate && !input->image.position_independent)
      formed = load_le(code_in(region, instruction) + instruction->immediate, sizeof(uint32_t));
    if (instruction->use == USE_PAGE &&
        instruction->target + PAGE - extent.address - 1 < extent.size + PAGE)
      formed =
          is_sure ? (uint64_t)input_use_of_page(input, instruction).offset : extent.address + 1;
    if (formed - extent.address - 1 < extent.size - is_sure)
      return true;
  }
  return false;
}

static bool has_indirect_jump(const struct scanned_region *region) {
  for (size_t i = 0; i < region->count; i++)
    if (region->instructions[i].kind == KIND_INDIRECT_JUMP)
      return true;
  return false;
}

// A constructor has no address in C++. So mocks put a label before a call of it, and decode that.
static void note_calls_by_labels(const struct search *search, reference_vector *references) {
  const struct scanned_region *region = search->region;
  for (size_t i = 0; i < region->count; i++) {
    uint64_t callee = is_call(&region->instructions[i])
                          ? callee_of(search->judge.slots, &region->instructions[i])
                          : 0;
    if (callee && input_starts_region(region->input, callee))
      vector_push(search->judge.arena, references, {callee, 0, REFERENCE_DERIVED});
  }
}

static void search_region(struct search *search) {
  size_t starts[MOST_THOROUGH_WALKS] = {0};
  size_t count = 1;
  struct anchors anchors = {0};
  search->accused.count = 0;
  for (size_t i = 0, walks = 0; i < search->region->count; i++) {
    bool is_anchored = starts_from_anchor(search, &anchors, i);
    if (!is_start(search, i) && !is_anchored)
      continue;
    struct start start = start_at(search, i, SHORT_LEAD_IN);
    enum effort effort = ++walks > MOST_FULL_WALKS ? EFFORT_LEAST : EFFORT_USUAL;
    if (accuse(search, find_uses(search->judge.flow, start, effort)) && count < MOST_THOROUGH_WALKS)
      starts[count++] = i;
  }
  vector_sort(&search->accused);
  for (size_t i = 0; search->accused.count && i < count; i++)
    judge_accused(search, start_at(search, starts[i], LONG_LEAD_IN));
}

// Writable code needs no patcher. One that there is may as well write to a stub or a constant
// table.
static void search_for_patcher(const struct search *search) {
  const struct judge *judge = &search->judge;
  const struct region extent = scanned_extent(search->region);
  if (is_variable(judge->input, extent.address))
    add_finding(judge, extent.address, extent.address + extent.size, SKIP_MAY_BE_PATCHED);
  if ((search->fetches_protector || may_patch_code(judge->flow, search->region)) &&
      patches_code(judge->flow, extent.address)) {
    add_finding(judge, judge->slots->image_start, judge->slots->image_end, SKIP_MAY_BE_PATCHED);
    add_finding(judge, judge->slots->image_start, judge->slots->image_end, SKIP_NONE);
  }
}

void find_evidence_in_code(struct input *input, const struct scanned_region *region,
                           struct arena *arena, struct scan_reply *reply) {
  struct evidence *evidence = evidence_of(input);
  bool jumps = has_indirect_jump(region);
  // A table of the differences between labels looks like any other numbers.
  struct search search = {
      .judge = {input, &evidence->slots, arena, &reply->findings, evidence->flow},
      .outlook = {.slots = &evidence->slots,
                  .all_constants = jumps && may_form_label(input, region, false)},
      .region = region,
      .variables = &reply->variables};
  search_region(&search);
  search_for_patcher(&search);
  if (evidence->slots.may_change_access && !jumps && may_form_label(input, region, true))
    note_calls_by_labels(&search, &reply->references);
}

void find_evidence_in_reader(struct input *input, const struct scanned_region *region,
                             const variable_use_vector *assignments, struct arena *arena,
                             finding_vector *findings) {
  struct evidence *evidence = evidence_of(input);
  struct slots slots = evidence->slots;
  slots.assignments = assignments;
  struct search search = {.judge = {input, &slots, arena, findings, evidence->flow},
                          .outlook = {.slots = &slots},
                          .region = region};
  do
    search_region(&search);
  while (++slots.rank < min_u64(search.most_values, MOST_VALUES));
}

void find_evidence_in_data(struct input *input, const struct section *section, struct arena *arena,
                           finding_vector *findings) {
  struct evidence *evidence = evidence_of(input);
  const struct judge judge = {input, &evidence->slots, arena, findings, evidence->flow};
  judge_section(&judge, section);
  judge_listed_handlers(&judge, section);
}
