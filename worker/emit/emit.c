// Turns the ordered blocks into code. Direct branches are made anew from the edges; everything
// else is the architecture's to copy. Each stretch of code is marked with what it stands for.
#include "worker/emit/emit.h"

#include "worker/emit/emission.h"
#include "worker/ir/calls.h"
#include "worker/ir/stubs.h"
#include "worker/ir/target.h"

struct emitter {
  struct function *function;
  struct assembler *assembler;
  // The unwind state and call site last looked up hold for this range of the original.
  uint64_t context_start;
  uint64_t context_end;
  const struct unwind_state *state;
  uint32_t call_site;
};

static void narrow_context(struct emitter *emitter, uint64_t address, uint64_t boundary) {
  if (boundary <= address)
    emitter->context_start = max_u64(emitter->context_start, boundary);
  else
    emitter->context_end = min_u64(emitter->context_end, boundary);
}

static void find_context(struct emitter *emitter, uint64_t address) {
  const unwind_row_vector *rows = &emitter->function->unwind.rows;
  const call_site_vector *sites = &emitter->function->exceptions.sites;
  emitter->context_start = 0;
  emitter->context_end = UINT64_MAX;
  emitter->call_site = NO_INDEX;
  size_t next = vector_lower_bound(rows, address + 1);
  if (rows->count) {
    const struct unwind_row *row = &rows->items[next ? next - 1 : 0];
    emitter->state = row->state;
    narrow_context(emitter, address, row->location);
  }
  if (next < rows->count)
    narrow_context(emitter, address, rows->items[next].location);

  next = vector_lower_bound(sites, address + 1);
  if (next) {
    narrow_context(emitter, address, sites->items[next - 1].start);
    narrow_context(emitter, address, sites->items[next - 1].end);
    emitter->call_site = address < sites->items[next - 1].end ? (uint32_t)next - 1 : NO_INDEX;
  }
  if (next < sites->count)
    narrow_context(emitter, address, sites->items[next].start);
}

// The frame is as it is at `context`, or in inlined code as it is during the call. An unwinder
// looks a call up by its last byte, which differs from its first only for odd prefixes.
static void mark(struct emitter *emitter, enum run_kind kind, uint32_t body, uint64_t original,
                 uint64_t context) {
  const struct function *function = emitter->function;
  const struct instruction *call =
      body ? &function->instructions.items[function->bodies.items[body].call] : NULL;
  context = call ? end_of(call) - 1 : context;
  if (context < emitter->context_start || context >= emitter->context_end)
    find_context(emitter, context);
  set_mark(emitter->assembler, (struct mark){.original = original,
                                             .inlined_at = call ? call->address : 0,
                                             .state = emitter->state,
                                             .context = context,
                                             .call_site = emitter->call_site,
                                             .kind = kind});
}

static void mark_instruction(struct emitter *emitter, enum run_kind kind,
                             const struct instruction *instruction) {
  mark(emitter, kind, instruction->body, instruction->address,
       is_call(instruction) ? end_of(instruction) - 1 : instruction->address);
}

// On an edge, the frame is as at its destination, if that lies in the function's own FDE. Inlined
// code has no edge to the outside but that of its call.
static void mark_edge(struct emitter *emitter, enum run_kind kind, const struct edge *edge,
                      uint32_t source) {
  const struct function *function = emitter->function;
  const struct instruction *instructions = function->instructions.items;
  if (edge->to != NO_INDEX) {
    mark(emitter, kind, instructions[function->blocks.items[edge->to].first].body, edge->address,
         edge->address);
    return;
  }
  const struct instruction *from = &instructions[source];
  mark(emitter, kind, 0, edge->address,
       from->body || edge->address == end_of(from) ? edge->address : from->address);
}

static void emit_marker(struct emitter *emitter, const struct instruction *removed) {
  const struct target *target = emitter->function->target;
  if (!switch_on(emitter->function->recipe, SWITCH_KEEP_BREAKPOINTS))
    return;
  uint8_t nop[sizeof(uint32_t)];
  target->write_nops(nop, target->instruction_alignment);
  mark_instruction(emitter, RUN_MARKER, removed);
  emit_bytes(emitter->assembler, nop, target->instruction_alignment);
}

static void emit_guess(struct emitter *emitter, const struct block *block) {
  const struct function *function = emitter->function;
  const struct instruction *transfer = &function->instructions.items[block->first];
  const struct edge *miss = &edges_of(function, block)[1];
  mark_instruction(emitter, RUN_GUESS, transfer - (block->action == ACTION_GUESS_EARLY));
  if (block->action == ACTION_GUESS_EARLY)
    function->target->calls->emit_early_guess(emitter->assembler, transfer - 1, block->operand,
                                              transfer->target, block->guess, destination_of(miss));
  else if (block->action == ACTION_GUESS_CASE)
    function->target->calls->emit_case_guess(
        emitter->assembler, &function->dispatches.items[function->blocks.items[miss->to].dispatch],
        block->guess, destination_of(miss));
  else
    function->target->calls->emit_guess(emitter->assembler, transfer, block->guess, block->operand,
                                        destination_of(miss));
}

// The block takes the place of its destination, also as the target of an indirect branch.
static void copy_landing_marker(struct emitter *emitter, const struct block *block) {
  const struct function *function = emitter->function;
  struct instruction destination;
  input_decode(function->input, block->address, &destination);
  if (destination.flags & IS_LANDING_MARKER)
    function->target->emit_landing_marker(emitter->assembler);
}

// In a function with barriers, no indirect jump or call is added that would lack one. A stub
// may be a function's address, and the program may patch it there.
static bool may_bypass(const struct function *function, const struct block *block, uint64_t stub) {
  return switch_on(function->recipe, SWITCH_BYPASS_PLT) && !block->is_cold &&
         !function->has_barriers && !may_lead_to_gate(function, stub) &&
         !is_written(function, stub, LONGEST_PATCH);
}

static void emit_pass_on(struct emitter *emitter, const struct block *block) {
  const struct function *function = emitter->function;
  const struct instruction *jump = &function->instructions.items[block->first];
  if (!block->guess)
    emit_marker(emitter, jump);
  mark(emitter, RUN_PASS_ON, jump->body, block->address, 0);
  if (block->is_landing)
    copy_landing_marker(emitter, block);
  if (block->guess)
    function->target->calls->emit_call(emitter->assembler, block->guess,
                                       may_bypass(function, block, block->guess));
  else
    function->target->calls->emit_call_for_jump(emitter->assembler, jump);
}

static void emit_restoration(struct emitter *emitter, const struct block *block) {
  const struct target *target = emitter->function->target;
  const struct restoration *wanted = &block->restoration;
  if (wanted->address_register != NO_REGISTER)
    target->emit_address(emitter->assembler, wanted->address_register, block->address);
  if (wanted->number_register != NO_REGISTER)
    target->emit_number(emitter->assembler, wanted->number_register, wanted->number);
}

static void emit_reload(struct emitter *emitter, const struct block *block) {
  const struct function *function = emitter->function;
  mark_instruction(emitter, RUN_RESTORE, &function->instructions.items[block->first]);
  function->target->calls->emit_reload(emitter->assembler, block->operand);
}

static void emit_action(struct emitter *emitter, const struct block *block) {
  const struct function *function = emitter->function;
  mark_edge(emitter, block->action == ACTION_COUNT ? RUN_COUNTER : RUN_RESTORE,
            edges_of(function, block), block->first);
  copy_landing_marker(emitter, block);
  if (block->action == ACTION_COUNT)
    function->target->emit_counter(emitter->assembler, block->operand * COUNTER_SIZE,
                                   block->scratch);
  else
    emit_restoration(emitter, block);
}

static bool bypass_stub(struct emitter *emitter, const struct block *block,
                        const struct instruction *transfer) {
  const struct function *function = emitter->function;
  return may_bypass(function, block, transfer->target) &&
         function->target->bypass_stub(emitter->assembler, transfer);
}

static bool is_position_independent(const struct instruction *instruction) {
  return instruction->kind == KIND_PLAIN && instruction->use == USE_NONE &&
         !instruction->is_delicate;
}

// Copies in one go the instructions from `first` on that need no fix-up and share its mark. Returns
// the last of them, which is below `end`.
static uint32_t copy_plain_instructions(struct emitter *emitter, uint32_t first, uint32_t end) {
  const struct instruction *all = emitter->function->instructions.items;
  uint32_t last = first;
  while (last + 1 < end && is_position_independent(&all[last + 1]) &&
         (all[first].body || all[last + 1].address < emitter->context_end))
    last++;
  emit_bytes(emitter->assembler, code_of(emitter->function, &all[first]),
             end_of(&all[last]) - all[first].address);
  return last;
}

// In the middle of a caller, it would be a new place where an indirect branch may land.
static bool is_inlined_landing_marker(const struct function *function,
                                      const struct instruction *instruction) {
  return instruction->body && instruction->flags & IS_LANDING_MARKER &&
         instruction->address == function->bodies.items[instruction->body].source->address;
}

static void emit_instructions(struct emitter *emitter, const struct block *block) {
  const struct function *function = emitter->function;
  const struct dispatch *dispatch =
      block->dispatch == NO_INDEX ? NULL : &function->dispatches.items[block->dispatch];
  for (uint32_t i = block->first; i < block->first + block->size; i++) {
    const struct instruction *instruction = &function->instructions.items[i];
    if (is_direct_branch(instruction) ||
        (instruction->kind == KIND_NOP && is_dropped_nop(function, i)))
      continue;
    if (instruction->is_marker || is_inlined_landing_marker(function, instruction)) {
      emit_marker(emitter, instruction);
      continue;
    }
    if (function->tallies && function->tallies[i]) {
      mark(emitter, RUN_TALLY, 0, instruction->address, instruction->address);
      function->target->calls->emit_tally(emitter->assembler, instruction,
                                          function->tallies[i] * COUNTER_SIZE);
    }
    mark_instruction(emitter, RUN_COPY, instruction);
    if (dispatch && i >= dispatch->load)
      function->target->emit_dispatch(emitter->assembler, dispatch, i);
    else if (is_position_independent(instruction))
      i = copy_plain_instructions(emitter, i,
                                  dispatch ? dispatch->load : block->first + block->size);
    else if (instruction->kind != KIND_CALL || !bypass_stub(emitter, block, instruction))
      function->target->emit_instruction(emitter->assembler, instruction);
  }
}

static bool leads_to(const struct edge *edge, uint32_t next) {
  return next != NO_INDEX && edge->to == next;
}

// Returns the edge that is left to be taken when the condition fails.
static const struct edge *emit_condition(struct emitter *emitter, const struct block *block,
                                         uint32_t next) {
  const struct function *function = emitter->function;
  const struct instruction *last = last_instruction(function, block);
  const struct edge *fall = edges_of(function, block);
  const struct edge *taken = fall + 1;
  bool invert = !(last->flags & IS_ONE_WAY) && !leads_to(fall, next) &&
                (leads_to(taken, next) || fall->count > taken->count);
  mark_instruction(emitter, RUN_BRANCH, last);
  emit_branch(emitter->assembler,
              (struct branch){.condition = code_of(function, last),
                              .condition_size = last->size,
                              .inverted = invert},
              destination_of(invert ? fall : taken));
  return invert ? taken : fall;
}

static void emit_barrier(struct emitter *emitter, const struct instruction *last) {
  struct bytes barrier = barrier_after(emitter->function, last);
  if (!barrier.size)
    return;
  mark(emitter, RUN_PADDING, last->body, end_of(last), last->address);
  emit_bytes(emitter->assembler, barrier.data, barrier.size);
}

static void emit_way_out(struct emitter *emitter, const struct block *block, uint32_t next) {
  const struct function *function = emitter->function;
  const struct edge *edge = edges_of(function, block);
  if (edge->kind == EDGE_TABLE || edge->kind == EDGE_EXIT) {
    emit_barrier(emitter, last_instruction(function, block));
    return;
  }
  uint32_t source = block->size ? block->first + block->size - 1 : block->first;
  const struct instruction *last = &function->instructions.items[source];
  if (block->size && last->kind == KIND_BRANCH)
    edge = emit_condition(emitter, block, next);
  bool jumps = block->size && last->kind == KIND_JUMP;
  if (leads_to(edge, next)) {
    // Beside inlined code, its line could not pass to the instruction that follows.
    if (jumps && (last->body || (block->size == 1 && function->bodies.count > 1)))
      emit_marker(emitter, last);
    return;
  }
  if (jumps) {
    mark_instruction(emitter, RUN_BRANCH, last);
    if (edge->to == NO_INDEX && bypass_stub(emitter, block, last))
      return;
  } else {
    mark_edge(emitter, RUN_JUMP, edge, source);
  }
  emit_branch(emitter->assembler, (struct branch){0}, destination_of(edge));
}

static void emit_gate(struct emitter *emitter) {
  const struct function *function = emitter->function;
  uint64_t stub = function->gated_stub;
  mark(emitter, RUN_GUESS, 0, stub, function->address);
  function->target->calls->emit_gate(emitter->assembler, stub, function->address,
                                     (struct destination){NO_INDEX, BASE_ORIGINAL, stub});
}

static void emit_blocks(struct emission *emission) {
  struct function *function = emission->function;
  struct emitter emitter = {.function = function, .assembler = &emission->assemblers[PIECE_HOT]};
  if (function->gated_stub)
    emit_gate(&emitter);
  for (size_t i = 0; i < function->order.count; i++) {
    const struct block *block = &function->blocks.items[function->order.items[i]];
    uint32_t next = block_after(function, i);
    emitter.assembler = &emission->assemblers[block->piece];
    if (block->alignment) {
      const struct instruction *first = &function->instructions.items[block->first];
      mark(&emitter, RUN_PADDING, first->body, block->address, first->address);
      emit_alignment(emitter.assembler, block->alignment, block->most_padding);
    }
    emission->starts[function->order.items[i]] = current_position(emitter.assembler);
    if (block->action == ACTION_PASS_ON)
      emit_pass_on(&emitter, block);
    else if (is_guess(block))
      emit_guess(&emitter, block);
    else if (block->action == ACTION_RELOAD)
      emit_reload(&emitter, block);
    else if (block->action)
      emit_action(&emitter, block);
    else
      emit_instructions(&emitter, block);
    emit_way_out(&emitter, block, next);
  }
}

// Returns a place in the piece at hand that is as good as the pad: the pad itself if a table can
// name it, and else a new jump there.
static struct position emit_landing(struct emitter *emitter, const struct emission *emission,
                                    uint64_t pad) {
  const struct function *function = emitter->function;
  uint32_t index = function->entries.items[vector_lower_bound(&function->entries, pad)].block;
  const struct block *block = &function->blocks.items[index];
  if (block->piece == emitter->assembler->piece && emission->starts[index].bytes)
    return emission->starts[index];
  struct position position = current_position(emitter->assembler);
  mark(emitter, RUN_PADDING, 0, pad, pad);
  copy_landing_marker(emitter, block);
  mark(emitter, RUN_JUMP, 0, pad, pad);
  emit_branch(emitter->assembler, (struct branch){0}, (struct destination){index, BASE_CODE, pad});
  return position;
}

// An exception table counts landing pads from the start of its piece, and zero means none. It could
// name another base, but compilers hardly do, so some personality routines ignore that or give up.
static void emit_landings(struct emission *emission, enum piece piece) {
  struct function *function = emission->function;
  if (!function->exceptions.sites.count)
    return;
  struct emitter emitter = {.function = function, .assembler = &emission->assemblers[piece]};
  emission->landings[piece] =
      arena_new_array(function->arena, struct landing, function->entries.count);
  // This also meets the marks of the new jumps, since a pad may lie in a call site itself.
  for (size_t i = 0; i < emitter.assembler->marks.count; i++) {
    uint32_t site = emitter.assembler->marks.items[i].call_site;
    uint64_t pad = site == NO_INDEX ? 0 : function->exceptions.sites.items[site].landing_pad;
    if (pad && !landing_for(emission, piece, pad)->is_placed)
      *landing_for(emission, piece, pad) =
          (struct landing){emit_landing(&emitter, emission, pad), true};
  }
}

static void export_entries(const struct emission *emission) {
  const struct function *function = emission->function;
  vector_each (entry, &function->entries)
    vector_push(function->arena, &emission->fragment->entries,
                {.address = entry->address,
                 .offset = emission->offsets[entry->block],
                 .piece = function->blocks.items[entry->block].piece});
}

// Only other copies come in by these: inlined instances that go on here, and calls of a gate.
static void export_inner_entries(const struct emission *emission) {
  const struct function *function = emission->function;
  struct fragment *fragment = emission->fragment;
  vector_each (index, &function->order) {
    const struct block *block = &function->blocks.items[*index];
    if (block->is_called && !block->is_entry)
      vector_push(
          function->arena, &fragment->entries,
          {.address = block->address, .offset = emission->offsets[*index], .piece = block->piece});
  }
  if (function->gated_stub)
    vector_push(function->arena, &fragment->entries,
                {.address = function->gated_stub, .piece = PIECE_HOT});
  vector_sort(&fragment->entries);
}

bool emit_function(struct function *function) {
  struct fragment *fragment = &function->fragment;
  struct arena *arena = function->arena;
  struct emission emission = {.function = function,
                              .fragment = fragment,
                              .starts =
                                  arena_new_array(arena, struct position, function->blocks.count),
                              .offsets = arena_new_array(arena, uint32_t, function->blocks.count)};
  for (enum piece piece = 0; piece < CODE_PIECES; piece++)
    emission.assemblers[piece] =
        (struct assembler){.function = function, .piece = piece, .stream = {.arena = arena}};
  struct assembler *hot = &emission.assemblers[PIECE_HOT];
  vector_reserve(arena, &hot->marks, 3 * function->order.count);
  vector_reserve(arena, &hot->stretches, function->order.count);
  place_clones(function);
  emit_blocks(&emission);
  for (enum piece piece = 0; piece < CODE_PIECES; piece++) {
    emit_landings(&emission, piece);
    if (!assembler_relax(&emission.assemblers[piece], emission.starts))
      return false;
  }

  vector_each (index, &function->order) {
    const struct block *block = &function->blocks.items[*index];
    emission.offsets[*index] =
        offset_of(&emission.assemblers[block->piece], emission.starts[*index]);
    fragment->alignment = (uint32_t)max_u64(fragment->alignment, block->alignment);
  }
  for (enum piece piece = 0; piece < CODE_PIECES; piece++)
    fragment->pieces[piece] =
        assembler_finish(&emission.assemblers[piece], emission.offsets, &fragment->fixups);
  write_clones(&emission);
  export_entries(&emission);
  if (uses_profile(function->recipe))
    measure_copy(function, emission.offsets);
  if (!write_annotations(&emission))
    return false;
  choose_patches(function);
  export_inner_entries(&emission);
  return !function->skip;
}
