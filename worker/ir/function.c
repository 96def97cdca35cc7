#include "worker/ir/function.h"

#include <string.h>

#include "common/elf/machine.h"
#include "worker/ir/dataflow.h"
#include "worker/ir/graph.h"
#include "worker/ir/target.h"

enum {
  LONGEST_PADDING = 64,
  TYPICAL_INSTRUCTION_SIZE = 3,
  LONGEST_INSTRUCTION = 16,
  LONGEST_TRAMPOLINE = 32,
};

bool skip_function(struct function *function, enum skip_reason reason) {
  if (!function->skip)
    function->skip = reason;
  return false;
}

uint32_t instruction_around(const struct function *function, uint64_t address) {
  if (!is_inside(function, address))
    return NO_INDEX;
  uint32_t index =
      function->as_built.instruction_near[(address - function->address) / INSTRUCTION_GRAIN];
  while (end_of(&function->instructions.items[index]) <= address)
    index++;
  return index;
}

uint32_t instruction_at(const struct function *function, uint64_t address) {
  uint32_t index = instruction_around(function, address);
  if (index == NO_INDEX || function->instructions.items[index].address != address)
    return NO_INDEX;
  return index;
}

const struct effects *effects_of(struct function *function, uint32_t instruction) {
  if (!function->as_built.effects) {
    function->as_built.effects =
        arena_new_array(function->arena, struct effects, function->instructions.count);
    function->as_built.has_effects =
        arena_new_array(function->arena, bool, function->instructions.count);
  }
  struct effects *effects = &function->as_built.effects[instruction];
  if (!function->as_built.has_effects[instruction]) {
    const struct instruction *decoded = &function->instructions.items[instruction];
    input_find_effects(function->input,
                       (struct bytes){code_of(function, decoded), function->end - decoded->address},
                       decoded, effects);
    function->as_built.has_effects[instruction] = true;
  }
  return effects;
}

bool is_referenced(const struct function *function, uint64_t address, unsigned kinds) {
  reference_vector references;
  vector_slice(&references, &function->task->references, address, address + 1);
  vector_each (reference, &references)
    if (kinds & REFERENCE_BIT(reference->kind))
      return true;
  return false;
}

bool has_named_place(const struct function *function) {
  vector_each (reference, &function->task->references)
    if (reference->target > function->address && reference->target < function->end &&
        reference->kind != REFERENCE_JUMP)
      return true;
  return false;
}

struct bytes barrier_after(const struct function *function, const struct instruction *instruction) {
  if (instruction->kind != KIND_RETURN && instruction->kind != KIND_INDIRECT_JUMP)
    return (struct bytes){0};
  struct bytes rest = {code_of(function, instruction) + instruction->size,
                       body_of(function, instruction)->source->end - end_of(instruction)};
  return (struct bytes){rest.data, machine_for(function->target->machine)->barrier_size(rest)};
}

bool is_written(const struct function *function, uint64_t address, uint64_t size) {
  const finding_vector *written = &function->task->written;
  size_t after = vector_lower_bound(written, address + size);
  return after && written->items[after - 1].end > address;
}

bool is_constant_table(const struct function *function, uint64_t address, uint64_t size) {
  return image_is_constant(&function->input->image, address, size) &&
         !is_written(function, address, size);
}

bool may_move_stack_at(const struct function *function, uint64_t address) {
  return !function->fde ||
         !unwind_expressions_read(unwind_state_at(&function->unwind, address),
                                  machine_for(function->target->machine)->stack_pointer);
}

bool has_initial_frame(const struct function *function, uint64_t address) {
  const struct unwind_state *state = unwind_state_at(&function->unwind, address);
  return state->cfa_register == function->unwind.initial->cfa_register &&
         state->cfa_offset == function->unwind.initial->cfa_offset;
}

// The verifier follows only so many nops and jumps from one copied instruction to the next, so one
// nop stays now and then in a stretch that is longer than any padding.
static bool is_stepping_stone(const struct instruction *instructions, uint32_t instruction) {
  enum {
    STRIDE = 256
  };
  if (!instruction || instruction % STRIDE)
    return false;
  for (uint32_t i = instruction - STRIDE; i < instruction; i++)
    if (instructions[i].kind != KIND_NOP && instructions[i].kind != KIND_JUMP)
      return false;
  return true;
}

bool is_dropped_nop(const struct function *function, uint32_t instruction) {
  const struct instruction *instructions = function->instructions.items;
  if (instructions[instruction].kind != KIND_NOP ||
      !switch_on(function->recipe, SWITCH_REMOVE_NOPS) ||
      is_stepping_stone(instructions, instruction))
    return false;
  // A patch site is named by the first of its nops.
  for (uint32_t back = 0; back <= min_u64(instruction, LONGEST_PATCH); back++) {
    const struct instruction *nop = &instructions[instruction - back];
    if (nop->kind != KIND_NOP)
      break;
    if (is_referenced(function, nop->address, REFERENCE_BIT(REFERENCE_PROBE)))
      return false;
  }
  return true;
}

bool has_hot_block(const struct function *function) {
  vector_each (block, &function->blocks)
    if (!block->is_cold)
      return true;
  return false;
}

bool has_far_copy(const struct function *function) {
  return function->target->has_far_copy && function->target->has_far_copy(function);
}

uint32_t add_action_block(struct function *function, enum block_action action, uint32_t operand,
                          uint32_t block, uint64_t address) {
  uint32_t added = (uint32_t)function->blocks.count;
  vector_push(function->arena, &function->blocks,
              {.address = address,
               .first = block == NO_INDEX ? NO_INDEX : function->blocks.items[block].first,
               .first_edge = (uint32_t)function->edges.count,
               .edge_count = 1,
               .dispatch = NO_INDEX,
               .action = action,
               .operand = operand});
  vector_push(function->arena, &function->edges,
              {.address = address, .from = added, .to = block, .kind = EDGE_FALL});
  return added;
}

uint32_t add_action_on_edge(struct function *function, uint32_t edge_index,
                            enum block_action action, uint32_t operand) {
  struct edge edge = function->edges.items[edge_index];
  uint32_t added = add_action_block(function, action, operand, edge.to, edge.address);
  struct block *block = &function->blocks.items[added];
  const struct block *source = &function->blocks.items[edge.from];
  if (edge.to == NO_INDEX)
    block->first = source->size ? source->first + source->size - 1 : source->first;
  block->count = edge.count;
  block->is_cold = edge.to == NO_INDEX ? !edge.count : function->blocks.items[edge.to].is_cold;
  vector_last(&function->edges)->count = edge.count;
  function->edges.items[edge_index].to = added;
  return added;
}

void bypass_block(struct function *function, struct edge *edge) {
  struct block *block = &function->blocks.items[edge->to];
  struct edge *onward = edges_of(function, block);
  block->count -= min_u64(block->count, edge->count);
  onward->count -= min_u64(onward->count, edge->count);
  edge->to = onward->to;
  edge->address = onward->address;
}

static void decode_all(struct function *function) {
  size_t size = function->end - function->address;
  // With room to spare at the end, every instruction can claim the same number of stretches.
  const size_t claimed = LONGEST_INSTRUCTION / INSTRUCTION_GRAIN;
  uint32_t *near =
      arena_new_array(function->arena, uint32_t, size / INSTRUCTION_GRAIN + 1 + claimed);
  vector_reserve(function->arena, &function->instructions, size / TYPICAL_INSTRUCTION_SIZE + 1);
  for (size_t offset = 0; offset < size; offset += vector_last(&function->instructions)->size) {
    for (size_t i = 0; i < claimed; i++)
      near[(offset + INSTRUCTION_GRAIN - 1) / INSTRUCTION_GRAIN + i] =
          (uint32_t)function->instructions.count;
    vector_reserve(function->arena, &function->instructions, 1);
    function->target->decode((struct bytes){function->code + offset, size - offset},
                             function->address + offset,
                             &function->instructions.items[function->instructions.count++]);
    function->indirect_jumps += vector_last(&function->instructions)->kind == KIND_INDIRECT_JUMP;
    function->has_system_call |= vector_last(&function->instructions)->flags & IS_SYSTEM_CALL;
  }
  function->as_built.instruction_near = near;
}

static bool read_unwind_rules(struct function *function) {
  struct error ignored;
  if (!unwind_table_read(&function->input->frames, function->fde, function->arena,
                         &function->unwind, &ignored))
    return skip_function(function, SKIP_UNWIND_DATA);
  unsigned program_counter = machine_for(function->target->machine)->program_counter;
  vector_each (row, &function->unwind.rows)
    if (unwind_expressions_read(row->state, program_counter))
      return skip_function(function, SKIP_UNWIND_DATA);
  return true;
}

static bool read_exception_table(struct function *function) {
  struct error ignored;
  if (!exception_table_read(&function->input->image, function->fde, function->arena,
                            &function->exceptions, &ignored) ||
      input_is_relocated(function->input, function->fde->lsda, function->exceptions.size))
    return skip_function(function, SKIP_EXCEPTION_TABLE);
  vector_each (site, &function->exceptions.sites)
    if (site->landing_pad && instruction_at(function, site->landing_pad) == NO_INDEX)
      return skip_function(function, SKIP_EXCEPTION_TABLE);
  return true;
}

static bool read_frame(struct function *function) {
  struct bytes trampoline = function->target->signal_return;
  size_t size = function->end - function->address;
  if (size <= LONGEST_TRAMPOLINE && trampoline.size &&
      memmem(function->code, size, trampoline.data, trampoline.size))
    return skip_function(function, SKIP_SIGNAL_FRAME);
  function->fde = frames_find(&function->input->frames, function->address);
  if (!function->fde)
    return true;
  if (input_has_unknown_personality(function->input, function->fde))
    return skip_function(function, SKIP_UNKNOWN_PERSONALITY);
  return read_unwind_rules(function) && (!function->fde->lsda || read_exception_table(function));
}

// A function that calls code without a split stack always asks for more, through a register in the
// large code model.
static bool always_asks_for_stack(const struct function *function) {
  struct bytes check = function->target->failed_stack_check;
  size_t start = function->instructions.items->flags & IS_LANDING_MARKER
                     ? function->instructions.items->size
                     : 0;
  return check.size && start + check.size <= function->end - function->address &&
         !memcmp(function->code + start, check.data, check.size);
}

// Without an unwind record, only a symbol says that this is code. GT.M's routines are objects that
// start with a return, in case they are called, and whose loader checks those bytes.
static bool is_stub_before_data(const struct function *function) {
  uint64_t reached = 0;
  for (uint32_t i = 0; i < function->instructions.count && !function->fde; i++) {
    const struct instruction *instruction = &function->instructions.items[i];
    if (instruction->kind > KIND_NOP && instruction->kind != KIND_RETURN)
      return false;
    reached += instruction->size;
    if (instruction->kind == KIND_RETURN)
      return function->end - function->address > 2 * reached + LONGEST_PADDING;
  }
  return false;
}

// A trap may be followed by a number or a name for the handler, which then resumes after that.
// In a copy it is followed by a jump to the original.
static bool may_have_payload(const struct function *function, const struct instruction *trap) {
  return function->task->diverts_signals && trap->kind == KIND_TRAP && end_of(trap) < function->end;
}

static bool check_reachable_code(struct function *function) {
  if (is_stub_before_data(function))
    return skip_function(function, SKIP_DATA_AT_ENTRY);
  if (always_asks_for_stack(function))
    return skip_function(function, SKIP_SPLIT_STACK);
  for (uint32_t i = 0; i < function->instructions.count; i++) {
    const struct instruction *instruction = &function->instructions.items[i];
    if (function->as_built.block_of[i] == NO_INDEX)
      continue;
    if (instruction->flags & IS_STACK_CHECK)
      return skip_function(function, SKIP_SPLIT_STACK);
    if (instruction->kind == KIND_CALL && instruction->target > function->address &&
        instruction->target < function->end)
      return skip_function(function, SKIP_READS_PC);
    if (may_have_payload(function, instruction))
      return skip_function(function, SKIP_TRAP_RESUMED);
    if (uses_return_address(function, i))
      return skip_function(function, SKIP_RETURN_ADDRESS_USED);
  }
  return check_names(function) &&
         (!may_be_hooked(function) || skip_function(function, SKIP_SYSTEM_CALL));
}

static void note_ways_out(struct function *function) {
  vector_each (block, &function->blocks) {
    function->has_barriers |= barrier_after(function, last_instruction(function, block)).size > 0;
    if (last_instruction(function, block)->kind != KIND_INDIRECT_JUMP ||
        block->dispatch != NO_INDEX)
      continue;
    function->has_unknown_jump = true;
    function->has_computed_jump = function->has_computed_jump || !jumps_to_pointer(function, block);
  }
}

bool function_build(struct function *function, struct input *input, const struct recipe *recipe,
                    const struct function_task *task, struct arena *arena) {
  return function_build_from(function, input_code_from(input, task->region.address), input, recipe,
                             task, arena);
}

bool function_build_from(struct function *function, struct bytes code, struct input *input,
                         const struct recipe *recipe, const struct function_task *task,
                         struct arena *arena) {
  *function = (struct function){.arena = arena,
                                .input = input,
                                .target = input->target,
                                .recipe = recipe,
                                .task = task,
                                .skip = task->region.skip,
                                .address = task->region.address,
                                .end = task->region.address + task->region.size,
                                .code = code.data};
  vector_push(arena, &function->bodies, {.source = function});
  if (function->skip)
    return false;
  if (!task->region.size || task->region.size > code.size)
    return skip_function(function, SKIP_OVERLAPS);
  if (function->target->undo_veneers)
    function->code = function->target->undo_veneers(function);
  decode_all(function);
  if (!read_frame(function))
    return false;
  find_entries(function);
  if (!build_graph(function) || !resolve_dispatches(function) || !add_label_entries(function))
    return false;
  note_ways_out(function);
  return check_reachable_code(function);
}
