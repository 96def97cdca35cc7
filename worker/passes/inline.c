// Inlining. A call and its return are two taken branches, and in most programs they outnumber all
// others. The frameless part of a callee (see frameless.h) joins its caller's graph instead.
//
// Its returns become edges to what follows the call. Every other way out becomes a call, to the
// target of a tail call or into the middle of the callee. So the call is only put off until a frame
// is needed: whatever is called sees the same stack as before, and unwinders take the inlined
// instructions for the call. A call through a pointer or the PLT is inlined behind a test for its
// usual target, so interposition keeps working.
#include "worker/passes/passes.h"

#include "worker/counts/pointer_calls.h"
#include "worker/ir/calls.h"
#include "worker/ir/dataflow.h"
#include "worker/ir/target.h"
#include "worker/passes/frameless.h"

enum {
  LONGEST_TAIL_CHAIN = 4,
  MOST_ADDED_BYTES = 64 << 10,
  BYTES_OF_A_GUESS = 16,
};

struct callee {
  struct function function;
  struct frameless_part part; // Without blocks if it cannot be inlined.
  bool is_analysed;
};

// Ways to gain a little more, each of which would cost a debugger some stops.
struct liberties {
  // The same callee twice in one chain of tail calls. The address map tells instances apart only by
  // call and callee.
  bool repeats_callees;
  // No address for a call, return or jump that is not needed. A line may consist of nothing else.
  bool drops_transfers;
};

static struct liberties liberties_under(const struct recipe *recipe) {
  bool is_free = !switch_on(recipe, SWITCH_KEEP_BREAKPOINTS);
  return (struct liberties){.repeats_callees = is_free, .drops_transfers = is_free};
}

struct inliner {
  struct function *function;
  struct liberties liberties;
  struct callee *callees; // One for each of the task's.
  uint64_t added_bytes;
};

static struct callee *callee_at(struct inliner *inliner, uint64_t address) {
  const struct function *caller = inliner->function;
  const struct function_task *task = vector_find(&caller->task->callees, address);
  if (!task)
    return NULL;
  struct callee *callee = &inliner->callees[task - caller->task->callees.items];
  if (!callee->is_analysed &&
      function_build(&callee->function, caller->input, caller->recipe, task, caller->arena)) {
    prepare_function(&callee->function);
    if (!find_frameless_part(&callee->function, &callee->part))
      callee->part.blocks.count = 0;
  }
  callee->is_analysed = true;
  return callee->part.blocks.count ? callee : NULL;
}

static bool is_in_chain(const struct function *function, const struct body *caller,
                        const struct callee *callee) {
  if (!caller->depth)
    return false;
  vector_each (body, &function->bodies)
    if (body->source == &callee->function && body->call == caller->call)
      return true;
  return false;
}

static struct callee *choose(struct inliner *inliner, const struct body *caller, uint64_t address,
                             uint64_t count, uint32_t extra_cost) {
  const struct function *function = inliner->function;
  if (!count || caller->depth == LONGEST_TAIL_CHAIN || function->bodies.count == MOST_BODIES)
    return NULL;
  struct callee *callee = callee_at(inliner, address);
  if (!callee || inliner->added_bytes + callee->part.bytes > MOST_ADDED_BYTES ||
      (!inliner->liberties.repeats_callees && is_in_chain(function, caller, callee)))
    return NULL;
  struct inlining_offer offer = callee->part.offer;
  offer.cost += extra_cost;
  return is_worth_inlining(offer, count, function->task->price) ? callee : NULL;
}

static uint64_t share_of(uint64_t count, uint64_t part, uint64_t whole) {
  return count ? max_u64(scale_saturating(count, min_u64(part, whole), whole), 1) : 0;
}

static uint32_t append_dispatch(struct function *function, const struct function *source,
                                const struct block *from, const struct block *to) {
  struct dispatch dispatch = source->dispatches.items[from->dispatch];
  dispatch.load += to->first - from->first;
  dispatch.jump += to->first - from->first;
  dispatch.edges = (index_vector){0};
  vector_each (edge, &source->dispatches.items[from->dispatch].edges)
    vector_push(function->arena, &dispatch.edges, *edge - from->first_edge + to->first_edge);
  vector_push(function->arena, &function->dispatches, dispatch);
  return (uint32_t)function->dispatches.count - 1;
}

static void append_block(struct function *function, const struct block *from,
                         const uint32_t *places, uint64_t calls) {
  const struct function *source = vector_last(&function->bodies)->source;
  uint64_t all_calls = source->entries.items[0].count;
  struct block block = *from;
  block.first = (uint32_t)function->instructions.count;
  block.first_edge = (uint32_t)function->edges.count;
  block.count = share_of(from->count, calls, all_calls);
  block.is_entry = block.is_called = false;
  for (uint32_t i = 0; i < max_u64(from->size, 1); i++) {
    struct instruction instruction = source->instructions.items[from->first + i];
    instruction.body = (function->bodies.count - 1) & (MOST_BODIES - 1);
    vector_push(function->arena, &function->instructions, instruction);
  }
  for (uint32_t i = 0; i < from->edge_count; i++) {
    struct edge edge = edges_of(source, from)[i];
    edge.from = (uint32_t)function->blocks.count;
    edge.to = edge.to == NO_INDEX ? NO_INDEX : places[edge.to];
    edge.count = share_of(edge.count, calls, all_calls);
    vector_push(function->arena, &function->edges, edge);
  }
  if (from->dispatch != NO_INDEX)
    block.dispatch = append_dispatch(function, source, from, &block);
  vector_push(function->arena, &function->blocks, block);
}

// Adds the callee's blocks with their share of its counts, and aims the edge at the first.
static void append_body(struct inliner *inliner, struct callee *callee, struct body body,
                        uint32_t edge) {
  struct function *function = inliner->function;
  struct function *source = body.source = &callee->function;
  body.depth++;
  vector_push(function->arena, &function->bodies, body);
  uint32_t first = (uint32_t)function->blocks.count;
  uint32_t *places = arena_new_array(function->arena, uint32_t, source->blocks.count);
  memset(places, UINT8_MAX, source->blocks.count * sizeof *places);
  for (uint32_t i = 0; i < callee->part.blocks.count; i++)
    places[callee->part.blocks.items[i]] = first + i;
  uint64_t calls = function->edges.items[edge].count;
  function->edges.items[edge].to = first;
  function->edges.items[edge].address = source->address;
  function->edges.items[edge].is_unlikely = false;
  vector_each (index, &callee->part.blocks)
    append_block(function, &source->blocks.items[*index], places, calls);
  struct fragment_figures *figures = &function->fragment.figures;
  figures->inlined_calls = add_saturating(figures->inlined_calls, body.depth == 1 ? calls : 0);
  inliner->added_bytes += callee->part.bytes;
  vector_push(function->arena, &function->fragment.inlined,
              {source->address, scale_saturating(calls, callee->part.offer.gain, FULL_GAIN), 0});
}

static const struct body *body_of_block(const struct function *function, uint32_t block) {
  return body_of(function, &function->instructions.items[function->blocks.items[block].first]);
}

// The body for a call that ends the block.
static struct body body_for_call(const struct function *function, uint32_t index) {
  const struct block *block = &function->blocks.items[index];
  return (struct body){.call = block->first + block->size - 1,
                       .onward = *edges_of(function, block)};
}

static void remove_last_instruction(const struct inliner *inliner, struct block *block) {
  struct function *function = inliner->function;
  struct instruction *last = &function->instructions.items[block->first + block->size - 1];
  if (block->action || inliner->liberties.drops_transfers) {
    block->size--;
    return;
  }
  last->kind = KIND_PLAIN;
  last->is_marker = last->is_delicate = true;
}

static bool try_call(struct inliner *inliner, uint32_t index, uint32_t call) {
  struct function *function = inliner->function;
  const struct block block = function->blocks.items[index];
  struct callee *callee = choose(inliner, function->bodies.items,
                                 function->instructions.items[call].target, block.count, 0);
  if (!callee)
    return false;
  if (call + 1 < block.first + block.size)
    split_block(function, index, call + 1);
  struct body body = body_for_call(function, index);
  remove_last_instruction(inliner, &function->blocks.items[index]);
  edges_of(function, &function->blocks.items[index])->count = block.count;
  append_body(inliner, callee, body, function->blocks.items[index].first_edge);
  return true;
}

// The register that the instruction before a transfer to the PLT sets without reading it, as that
// of an argument, or NO_REGISTER. Until then it is free for a guess.
static uint8_t register_set_before(const struct function *function, uint32_t index,
                                   uint32_t transfer) {
  const struct instruction *instruction = &function->instructions.items[transfer];
  if (!function->target->calls->emit_early_guess ||
      transfer == function->blocks.items[index].first || !is_direct_transfer(instruction) ||
      instruction[-1].kind != KIND_PLAIN)
    return NO_REGISTER;
  struct function *source = body_of(function, instruction)->source;
  const struct effects *effects =
      effects_of(source, instruction_at(source, instruction[-1].address));
  register_set free = effects->kills & ~effects->reads & function->target->call_clobbered;
  // The whole guess has one unwind state, so a pop cannot be part of it.
  return free && !((effects->reads | effects->writes) & REGISTER_BIT(FLAGS_REGISTER)) &&
                 !(effects->writes & function->target->calls->frame_registers)
             ? (uint8_t)__builtin_ctzll(free)
             : NO_REGISTER;
}

// Moves the last instruction of the block before a guess into it.
static void guess_early(struct function *function, uint32_t before, uint8_t number) {
  struct block *block = &function->blocks.items[before];
  struct edge *edge = edges_of(function, block);
  struct block *guess = &function->blocks.items[edge->to];
  guess->address = edge->address = last_instruction(function, block)->address;
  guess->action = ACTION_GUESS_EARLY;
  guess->operand = number;
  block->size--;
}

// A register that the callee overwrites unread needs its value back only after a miss.
static void borrow_register(struct function *function, uint32_t index) {
  const struct call_hooks *hooks = function->target->calls;
  struct block *guess = &function->blocks.items[index];
  const struct instruction *transfer = &function->instructions.items[guess->first];
  register_set left =
      hooks->registers_to_borrow ? hooks->registers_to_borrow(function, transfer, guess->guess) : 0;
  while (left && !is_overwritten_from(function, guess->guess, (unsigned)__builtin_ctzll(left)))
    left &= left - 1;
  guess->operand = left ? (uint32_t)__builtin_ctzll(left) : NO_REGISTER;
  if (left)
    add_action_on_edge(function, guess->first_edge + 1, ACTION_RELOAD, guess->operand);
}

static bool try_pointer_call(struct inliner *inliner, uint32_t index, uint32_t transfer) {
  struct function *function = inliner->function;
  const struct instruction instruction = function->instructions.items[transfer];
  struct body body = *body_of(function, &instruction);
  struct guess guess = usual_target(body.source, instruction.address);
  uint64_t hits = share_of(function->blocks.items[index].count, guess.hits, guess.count);
  struct callee *callee =
      guess.target ? choose(inliner, &body, guess.target, hits, BYTES_OF_A_GUESS) : NULL;
  if (!callee || function->task->passes_scratch || may_read_flags_at(function, guess.target) ||
      !switch_on(function->recipe, SWITCH_PROMOTE_CALLS) ||
      !may_guess(body.source, instruction_at(body.source, instruction.address)))
    return false;
  // An early guess leaves the call no address of its own.
  uint8_t number = inliner->liberties.drops_transfers
                       ? register_set_before(function, index, transfer)
                       : NO_REGISTER;
  uint32_t before = index;
  index = isolate_instruction(function, index, transfer);
  if (is_call(&instruction))
    body = body_for_call(function, index);
  uint32_t hit = add_guess(function, index, ACTION_GUESS, guess.target, hits);
  struct block *miss = vector_last(&function->blocks);
  miss->is_cold = !miss->count;
  edges_of(function, miss)->count = miss->count;
  miss->is_missed = true;
  if (number != NO_REGISTER)
    guess_early(function, before, number);
  else
    borrow_register(function, index);
  append_body(inliner, callee, body, hit);
  return true;
}

static void try_tail_calls(struct inliner *inliner, uint32_t index) {
  struct function *function = inliner->function;
  const struct block block = function->blocks.items[index];
  const struct body body = *body_of_block(function, index);
  for (uint32_t i = block.first_edge; i < block.first_edge + block.edge_count; i++) {
    const struct edge *edge = &function->edges.items[i];
    struct callee *callee = edge->to == NO_INDEX && edge->kind <= EDGE_TAKEN
                                ? choose(inliner, &body, edge->address, edge->count, 0)
                                : NULL;
    if (callee)
      append_body(inliner, callee, body, i);
  }
}

// Compilers mark the return from a function like setjmp as the target of an indirect jump. A call
// that is put off would return to a jump instead, where BTI lets none land.
static bool returns_by_jump(const struct function *function, const struct block *block,
                            uint32_t call) {
  return call + 1 < block->first + block->size &&
         function->instructions.items[call + 1].flags & IS_LANDING_MARKER;
}

// What follows an inlined call is a new block, whose turn comes later.
static void inline_in_block(struct inliner *inliner, uint32_t index) {
  struct function *function = inliner->function;
  const struct block block = function->blocks.items[index];
  if (block.is_dropped || block.is_cold || block.is_missed)
    return;
  bool is_inlined = body_of_block(function, index)->depth;
  for (uint32_t i = block.first; i < block.first + block.size; i++) {
    if (returns_by_jump(function, &block, i))
      continue;
    uint8_t kind = function->instructions.items[i].kind;
    bool leaves = (kind == KIND_JUMP || kind == KIND_INDIRECT_JUMP) && is_inlined &&
                  block.dispatch == NO_INDEX && edges_of(function, &block)->to == NO_INDEX;
    if ((kind == KIND_CALL && try_call(inliner, index, i)) ||
        ((kind == KIND_CALL || kind == KIND_INDIRECT_CALL || leaves) &&
         try_pointer_call(inliner, index, i)))
      return;
  }
  if (is_inlined)
    try_tail_calls(inliner, index);
}

static void lead_onward(struct function *function, uint32_t index) {
  const struct block *block = &function->blocks.items[index];
  struct edge *edge = edges_of(function, block);
  *edge = body_of_block(function, index)->onward;
  edge->from = index;
  edge->count = block->count;
}

static void close_exits(const struct inliner *inliner, uint32_t index) {
  struct function *function = inliner->function;
  const struct block block = function->blocks.items[index];
  if (edges_of(function, &block)->kind == EDGE_EXIT) {
    uint32_t last = block.first + block.size - 1;
    if (function->instructions.items[last].kind != KIND_RETURN) {
      index = split_block(function, index, last);
      function->blocks.items[index].action = ACTION_PASS_ON;
    }
    remove_last_instruction(inliner, &function->blocks.items[index]);
    lead_onward(function, index);
    return;
  }
  for (uint32_t i = block.first_edge; i < block.first_edge + block.edge_count; i++) {
    if (function->edges.items[i].to != NO_INDEX)
      continue;
    uint32_t added = add_action_on_edge(function, i, ACTION_PASS_ON, 0);
    function->blocks.items[added].guess = function->blocks.items[added].address;
    function->blocks.items[added].is_landing = block.dispatch != NO_INDEX;
    lead_onward(function, added);
  }
}

static bool only_leads_on(const struct inliner *inliner, const struct block *block) {
  const struct function *function = inliner->function;
  return !block->action && edges_of(function, block)->to != NO_INDEX &&
         (!block->size ||
          (block->size == 1 && last_instruction(function, block)->kind == KIND_JUMP &&
           inliner->liberties.drops_transfers));
}

// Calls and returns leave empty blocks behind, and tail calls blocks that only jump.
static void bypass_empty_blocks(const struct inliner *inliner) {
  struct function *function = inliner->function;
  vector_each (edge, &function->edges) {
    for (unsigned step = 0; edge->to != NO_INDEX && step < 2 * LONGEST_TAIL_CHAIN; step++) {
      struct block *block = &function->blocks.items[edge->to];
      struct edge *onward = edges_of(function, block);
      if (!only_leads_on(inliner, block) || onward == edge || edge->is_exclusive ||
          function->blocks.items[edge->from].action == ACTION_RESTORE ||
          (block->size && !body_of_block(function, edge->to)->depth))
        break;
      bypass_block(function, edge);
    }
  }
  drop_unreachable(function);
}

// Mid-function calls could not reach a far copy without a veneer, which overwrites registers.
void inline_calls(struct function *function) {
  if (!function->task->callees.count || has_far_copy(function))
    return;
  struct inliner inliner = {
      function, liberties_under(function->recipe),
      arena_new_array(function->arena, struct callee, function->task->callees.count), 0};
  for (uint32_t i = 0; i < function->blocks.count; i++)
    inline_in_block(&inliner, i);
  for (uint32_t i = 0, count = (uint32_t)function->blocks.count; i < count; i++)
    if (body_of_block(function, i)->depth)
      close_exits(&inliner, i);
  bypass_empty_blocks(&inliner);
}

// Says what inlining the function itself would bring, and where inlined instances would call it.
void offer_for_inlining(struct function *function) {
  struct frameless_part part;
  if (!find_frameless_part(function, &part))
    return;
  function->fragment.offer = part.offer;
  vector_each (exit, &part.exits)
    function->blocks.items[*exit].is_called = true;
}
