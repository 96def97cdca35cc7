// References to code from code. Every region is swept once for the instructions that can refer to
// something. Where a sweep may have gone astray, and between regions, every byte that
// could start a reference is taken for one.
#include "worker/survey/survey.h"

#include <assert.h>
#include <string.h>

#include "worker/evidence/evidence.h"
#include "worker/ir/dataflow.h"
#include "worker/ir/graph.h"
#include "worker/survey/front.h"
#include "worker/survey/gaps.h"
#include "worker/survey/own_relocations.h"
#include "worker/survey/own_unwinder.h"
#include "worker/survey/parts.h"

enum {
  RECENT_CALLS = 1 << 14,
};

struct scan {
  struct input *input;
  struct arena *arena;
  struct front_watch front;
  struct index_watch unwind_index;
  bool is_undecoded;
  struct scan_reply *reply;
  struct region region; // The one being scanned.
  bool is_regular;      // Its sweep can be trusted.
  VECTOR(struct instruction) instructions;
  VECTOR(uint8_t) marks;  // For each byte of the region, as skimming gives them.
  uint64_t *recent_calls; // Drops most repeats. The coordinator drops the rest.
  uint64_t *recent_doubts;
};

void scan_note(struct scan *scan, enum reference_kind kind, uint64_t source, uint64_t target) {
  if (kind == REFERENCE_FRONT || kind == REFERENCE_FIXED || kind == REFERENCE_READ)
    index_watch_note(&scan->unwind_index, target);
  if (kind == REFERENCE_FRONT ||
      (kind != REFERENCE_POSSIBLE && input_is_in_dynamic(scan->input, target))) {
    front_note_use(&scan->front, source, target);
    return;
  }
  if (scan->is_undecoded)
    note_blind_call_for_headers(scan->input, target, scan->arena, &scan->reply->references);
  // Decoded code has many possible references, and its uses of the front are found without them.
  if (kind != REFERENCE_POSSIBLE || scan->is_undecoded)
    front_note_number(&scan->front, target);
  bool deep_inside = target - scan->region.address < scan->region.size &&
                     target - scan->region.address >= LONGEST_PATCH;
  if ((kind == REFERENCE_POSSIBLE && deep_inside) || !input_code_at(scan->input, target))
    return;
  vector_push(scan->arena, &scan->reply->references, {target, source, kind});
}

static void note_call(struct scan *scan, uint64_t target) {
  uint64_t *recent = &scan->recent_calls[(target ^ target >> 4 ^ target >> 14) % RECENT_CALLS];
  if (*recent != target)
    scan_note(scan, REFERENCE_CALL, 0, target);
  *recent = target;
}

bool scan_note_doubt(struct scan *scan, uint64_t function) {
  uint64_t *recent = &scan->recent_doubts[memo_slot(function)];
  if (*recent == function)
    return false;
  *recent = function;
  scan_note(scan, REFERENCE_SCRATCH_RESULT, 0, function);
  return true;
}

static bool is_at_entry(const struct scan *scan, const struct instruction *instruction) {
  const struct instruction *first = scan->instructions.items;
  return instruction->address ==
         (first->flags & IS_LANDING_MARKER ? end_of(first) : first->address);
}

// A start is an entry anyway, but a jump to it may be the only sign that it is a function's.
static void note_jump(struct scan *scan, const struct instruction *jump) {
  if (!input_starts_region(scan->input, jump->target))
    scan_note(scan, REFERENCE_JUMP, jump->address, jump->target);
  else if (jump->kind == KIND_JUMP)
    scan_note(scan, REFERENCE_TAIL_CALL, is_at_entry(scan, jump) ? jump->address : 0, jump->target);
}

static void note_address(struct scan *scan, const struct instruction *instruction) {
  index_watch_note(&scan->unwind_index, instruction->target);
  // The end of a section's last function counts too.
  if (!input_code_at(scan->input, instruction->target) &&
      !input_code_at(scan->input, instruction->target - 1))
    return;
  vector_push(scan->arena, &scan->reply->references,
              {instruction->target, instruction->address, REFERENCE_ADDRESS});
}

static const struct instruction *list_instruction(struct scan *scan, const uint8_t *code,
                                                  size_t offset) {
  vector_reserve(scan->arena, &scan->instructions, 1);
  struct instruction *instruction = &scan->instructions.items[scan->instructions.count++];
  scan->input->target->decode((struct bytes){code + offset, scan->region.size - offset},
                              scan->region.address + offset, instruction);
  return instruction;
}

static bool stays_inside(const struct scan *scan, const struct instruction *instruction) {
  return is_direct_branch(instruction) &&
         instruction->target - scan->region.address < scan->region.size;
}

// The marks must be complete.
static bool lands_well(const struct scan *scan, const struct instruction *branch) {
  uint64_t offset = branch->target - scan->region.address;
  return !offset || scan->marks.items[offset - 1] < SKIM_INSIDE;
}

bool scan_is_inside_instruction(const struct scan *scan, uint64_t address) {
  uint64_t offset = address - scan->region.address;
  return scan->is_regular && offset && offset < scan->region.size &&
         scan->marks.items[offset - 1] >= SKIM_INSIDE;
}

static bool list_all(struct scan *scan, const uint8_t *code) {
  uint8_t *marks = memset(scan->marks.items, SKIM_INSIDE, scan->region.size);
  for (size_t offset = 0; offset < scan->region.size;) {
    offset += list_instruction(scan, code, offset)->size;
    marks[min_u64(offset, scan->region.size) - 1] = SKIM_NOTABLE;
  }
  vector_each (instruction, &scan->instructions)
    if (instruction->kind == KIND_INVALID ||
        (stays_inside(scan, instruction) && !lands_well(scan, instruction)))
      return false;
  return true;
}

static bool list_notable(struct scan *scan, const uint8_t *code) {
  uint8_t *marks = scan->marks.items;
  const uint8_t *end = marks + scan->region.size;
  marks[scan->region.size - 1] = SKIM_NOTABLE;
  bool regular = true;
  for (const uint8_t *mark = marks; mark; mark = memchr(mark, SKIM_NOTABLE, (size_t)(end - mark))) {
    while (mark > marks && mark[-1] >= SKIM_INSIDE)
      mark--;
    const struct instruction *instruction = list_instruction(scan, code, (size_t)(mark - marks));
    if (stays_inside(scan, instruction)) {
      regular &= lands_well(scan, instruction);
      scan->instructions.count -= mark > marks && mark + instruction->size < end;
    }
    regular &= instruction->kind != KIND_INVALID;
    mark += instruction->size;
  }
  return regular;
}

// Returns whether it can be trusted to have seen every instruction that may run.
static bool sweep(struct scan *scan, const uint8_t *code) {
  const struct target *target = scan->input->target;
  scan->instructions.count = 0;
  vector_reserve(scan->arena, &scan->marks, scan->region.size);
  assert(scan->marks.items); // No region is empty.
  return target->skim && target->skim((struct bytes){code, scan->region.size}, scan->marks.items)
             ? list_notable(scan, code)
             : list_all(scan, code);
}

static void note_distance_from_got(struct scan *scan, const struct instruction *instruction) {
  uint64_t address = input_address_from_got(
      scan->input, input_code_from(scan->input, instruction->address).data, instruction);
  if (address && input_starts_region(scan->input, address))
    scan_note(scan, REFERENCE_DERIVED, 0, address);
  else if (address && input_region_around(scan->input, address))
    scan_note(scan, REFERENCE_POSSIBLE, 0, address);
}

// clang puts the landing pads of all parts of a function in one of them, and names that as their
// base.
static void note_foreign_pads(struct scan *scan) {
  const struct input *input = scan->input;
  const struct fde *fde = frames_find(&input->frames, scan->region.address);
  if (!fde || !fde->lsda || !exception_table_has_base(&input->image, fde))
    return;
  struct arena scratch = {0};
  struct exception_table table = {0};
  struct error ignored;
  // A table that cannot be moved still has sites.
  exception_table_read(&input->image, fde, &scratch, &table, &ignored);
  vector_each (site, &table.sites)
    if (site->landing_pad && site->landing_pad - fde->address >= fde->size)
      scan_note(scan, REFERENCE_POSSIBLE, 0, site->landing_pad);
  arena_release(&scratch);
}

static void note_table_targets(const struct scanned_region *scanned) {
  if (scanned->input->target->find_table_targets)
    scanned->input->target->find_table_targets(scanned);
}

static void note_targets(struct scan *scan) {
  vector_each (instruction, &scan->instructions) {
    if (instruction->use == USE_ADDRESS || instruction->use == USE_MEMORY)
      front_note_use(&scan->front, instruction->address, instruction->target);
    if (stays_inside(scan, instruction))
      continue;
    if (is_direct_branch(instruction))
      note_jump(scan, instruction);
    else if (instruction->kind == KIND_CALL)
      note_call(scan, instruction->target);
    else if (instruction->use == USE_ADDRESS)
      note_address(scan, instruction);
    else if (instruction->use == USE_MEMORY)
      scan_note(scan, REFERENCE_READ, instruction->address, instruction->target);
    else if (instruction->immediate)
      note_distance_from_got(scan, instruction);
  }
}

// At a fixed load address, any four bytes may be an address too.
static void scan_blindly(struct scan *scan, struct bytes code, uint64_t address) {
  const struct input *input = scan->input;
  scan->is_undecoded = true;
  input->target->find_possible_references(code, address, scan);
  scan->is_undecoded = false;
  for (size_t offset = 0;
       !input->image.position_independent && offset + sizeof(uint32_t) <= code.size; offset++) {
    uint64_t value = load_le(code.data + offset, sizeof(uint32_t));
    front_note_number(&scan->front, value);
    const struct region *region =
        input_code_at(input, value) ? input_region_around(input, value) : NULL;
    if (region && value - region->address < LONGEST_PATCH)
      scan_note(scan, REFERENCE_POSSIBLE, 0, value);
  }
}

// With `assignments`, this is the search for what is read from those variables.
static void search_gap(struct scan *scan, struct gap_reader gap,
                       const variable_use_vector *assignments) {
  vector_reserve(scan->arena, &scan->instructions, LONGEST_GAP_PIECE);
  struct scanned_region piece;
  while (gap_read_piece(&gap, scan->instructions.items, &piece)) {
    if (assignments) {
      find_evidence_in_reader(scan->input, &piece, assignments, scan->arena,
                              &scan->reply->findings);
    } else {
      find_evidence_in_code(scan->input, &piece, scan->arena, scan->reply);
      piece.scan = scan;
      note_table_targets(&piece);
      note_scratch_in_gap(&piece);
    }
  }
}

static void scan_region(struct scan *scan, const struct region *region, bool blind) {
  const struct target *target = scan->input->target;
  struct bytes code = {input_code_from(scan->input, region->address).data, region->size};
  scan->region = *region;
  scan->is_regular = false;
  note_foreign_pads(scan);
  bool regular = !blind && region->skip != SKIP_OVERLAPS && region->skip != SKIP_TOO_LARGE &&
                 region->skip != SKIP_SIGNAL_FRAME;
  if (regular) {
    regular = scan->is_regular = sweep(scan, code.data);
    note_targets(scan);
    const struct scanned_region scanned = {scan->input, scan->instructions.items,
                                           scan->instructions.count, code.data, scan};
    target->find_references(&scanned);
    note_table_targets(&scanned);
    note_passed_scratch(scan->input, region, &scanned);
    judge_calls_for_headers(scan->input, &scanned, scan->arena, &scan->reply->references);
    find_evidence_in_code(scan->input, &scanned, scan->arena, scan->reply);
  } else if (!blind) {
    search_gap(scan,
               (struct gap_reader){scan->input, region->address, region->address + region->size},
               NULL);
  }
  if (!regular)
    scan_blindly(scan, code, region->address);
}

// These are the reasons to skip a function that concern its bytes and that only building it would
// show, which takes too long for code that never ran. The coordinator judges the references to it.
static bool may_need_its_bytes(struct input *input, const struct scanned_region *region) {
  for (size_t i = 0; i < region->count; i++)
    if (region->instructions[i].flags & IS_STACK_CHECK || may_use_return_address(input, region, i))
      return true;
  return may_jump_over_data(input, region->instructions->address);
}

// Calls are listed to be rewritten, so the region must surely be code, and free to change.
static void list_calls(struct scan *scan, const struct region *region,
                       const address_vector *callees) {
  scan->region = *region;
  const uint8_t *code = input_code_from(scan->input, region->address).data;
  if (region->skip || !sweep(scan, code))
    return;
  size_t before = scan->reply->references.count;
  vector_each (instruction, &scan->instructions)
    if (is_direct_transfer(instruction) && !stays_inside(scan, instruction) &&
        vector_find(callees, instruction->target))
      scan_note(scan, REFERENCE_CALL, instruction->address, instruction->target);
  const struct scanned_region scanned = {scan->input, scan->instructions.items,
                                         scan->instructions.count, code, scan};
  if (scan->reply->references.count > before && may_need_its_bytes(scan->input, &scanned))
    scan->reply->references.count = before;
}

static void scan_gap(struct scan *scan, struct gap_reader gap, bool blind) {
  scan->region = (struct region){0};
  if (!blind)
    search_gap(scan, gap, NULL);
  struct bytes code;
  uint64_t address = 0;
  while (gap_read_bytes(&gap, &code, &address))
    scan_blindly(scan, code, address);
}

static bool holds_program_data(const struct section *section) {
  const Elf64_Shdr *header = &section->header;
  bool plain = header->sh_type == SHT_PROGBITS || header->sh_type == SHT_INIT_ARRAY ||
               header->sh_type == SHT_FINI_ARRAY || header->sh_type == SHT_PREINIT_ARRAY;
  return plain && header->sh_flags & SHF_ALLOC && !(header->sh_flags & SHF_EXECINSTR) &&
         strncmp(section->name, ".eh_frame", strlen(".eh_frame")) != 0 &&
         strcmp(section->name, ".gcc_except_table") != 0;
}

static void scan_data(struct scan *scan) {
  vector_each (section, &scan->input->image.sections) {
    if (!holds_program_data(section))
      continue;
    file_forget_pages(&scan->input->image.file);
    front_note_data(&scan->front, section);
    find_bare_pointers(scan->input, section, scan->arena, &scan->reply->references);
    find_evidence_in_data(scan->input, section, scan->arena, &scan->reply->findings);
  }
}

static void scan_reader(struct scan *scan, size_t index, const variable_use_vector *assignments) {
  const struct region *region = &scan->input->regions.items[index];
  if (!index)
    search_gap(scan, (struct gap_reader){scan->input, 0, region->address}, assignments);
  search_gap(scan, gap_after(scan->input, index), assignments);
  const uint8_t *code = input_code_from(scan->input, region->address).data;
  scan->region = *region;
  sweep(scan, code);
  const struct scanned_region scanned = {scan->input, scan->instructions.items,
                                         scan->instructions.count, code, scan};
  find_evidence_in_reader(scan->input, &scanned, assignments, scan->arena, &scan->reply->findings);
}

bool scan_code(struct input *input, const struct scan_request *request, struct arena *arena,
               struct scan_reply *reply, struct error *error) {
  if (!input_find_regions(input, error))
    return false;
  const region_vector *regions = &input->regions;
  size_t end = (size_t)request->first + request->count;
  if (end > regions->count)
    return fail(error, "asked to scan function %zu of %zu", end, regions->count);
  *reply = (struct scan_reply){0};
  struct scan scan = {.input = input,
                      .arena = arena,
                      .front = {.input = input, .arena = arena, .references = &reply->references},
                      .unwind_index = index_watch_for(&input->image),
                      .reply = reply,
                      .recent_calls = arena_new_array(arena, uint64_t, RECENT_CALLS),
                      .recent_doubts = arena_new_array(arena, uint64_t, 1 << MEMO_BITS)};
  vector_each (reader, &request->readers) {
    if (*reader >= regions->count)
      return fail(error, "asked to scan function %u of %zu", *reader, regions->count);
    scan_reader(&scan, *reader, &request->assignments);
  }
  for (size_t i = request->first; i < end; i++) {
    const struct region *region = &regions->items[i];
    if (request->callees.count) {
      list_calls(&scan, region, &request->callees);
      continue;
    }
    if (i == 0) {
      scan_data(&scan);
      scan_gap(&scan, (struct gap_reader){input, 0, region->address}, request->blind);
    }
    scan_region(&scan, region, request->blind);
    front_end_function(&scan.front, region->address);
    if (index_watch_end_function(&scan.unwind_index, &input->image))
      vector_push(arena, &reply->findings,
                  {input->code_start, input->code_start + input->code_span, SKIP_BOUNDS_TESTED});
    scan_gap(&scan, gap_after(input, i), request->blind);
  }
  return true;
}
