// Backward data flow over the registers of a function, with a glance at the code that it calls or
// jumps to.
#include "worker/ir/dataflow.h"

#include "worker/ir/target.h"

enum {
  LONGEST_GLANCE = 16, // In instructions.
  LONGEST_LOOK = 64,
};

// Live before = reads | (live after & ~kills).
struct transfer {
  register_set reads;
  register_set kills;
};

static register_set apply(struct transfer transfer, register_set after) {
  return transfer.reads | (after & ~transfer.kills);
}

static void extend(struct transfer *first, struct transfer then) {
  first->reads |= then.reads & ~first->kills;
  first->kills |= then.kills;
}

// The instruction's own part, and that of code behind it which is not looked at.
static struct transfer blind_transfer(const struct target *target, enum liveness_rules rules,
                                      const struct instruction *instruction,
                                      const struct effects *effects) {
  struct transfer transfer = {effects->reads, effects->kills};
  if (rules == LIVE_STRICTLY) {
    if (instruction->kind == KIND_INDIRECT_CALL)
      transfer.reads |= ~target->linkage_scratch;
    else if (instruction->kind == KIND_CALL || instruction->kind == KIND_TRAP)
      transfer.reads = ALL_REGISTERS;
    return transfer;
  }
  // A pointer does not survive a write to any part of it, but the flags are written one by one.
  transfer.kills |= effects->writes & ~REGISTER_BIT(FLAGS_REGISTER);
  if (is_call(instruction)) {
    transfer.reads |= rules == LIVE_AS_VALUE ? target->argument_registers : 0;
    transfer.kills |= target->call_clobbered;
  }
  if (instruction->kind == KIND_TRAP)
    transfer.kills = ALL_REGISTERS;
  return transfer;
}

static register_set live_at_exit(const struct target *target, enum liveness_rules rules,
                                 const struct instruction *exit) {
  if (rules == LIVE_AS_TEMPORARY)
    return 0;
  if (rules == LIVE_AS_VALUE && exit->kind == KIND_RETURN)
    return target->result_registers;
  return ALL_REGISTERS;
}

// Follows other code for as long as its path is certain.
static register_set glance_at(struct function *function, enum liveness_rules rules,
                              uint64_t address) {
  const struct target *target = function->target;
  const struct code_range *range = input_code_at(function->input, address);
  if (range && range->is_plt)
    return rules == LIVE_STRICTLY   ? ~target->linkage_scratch
           : rules == LIVE_AS_VALUE ? target->argument_registers
                                    : 0;
  struct transfer path = {0};
  for (unsigned step = 0; step < LONGEST_GLANCE; step++) {
    struct bytes code = input_code_from(function->input, address);
    struct instruction instruction = {.kind = KIND_INVALID};
    if (code.size)
      target->decode(code, address, &instruction);
    if (instruction.kind == KIND_INVALID)
      break;
    struct effects effects = input_effects(function->input, code, &instruction);
    extend(&path, blind_transfer(target, rules, &instruction, &effects));
    if (instruction.kind == KIND_RETURN || instruction.kind == KIND_INDIRECT_JUMP)
      return apply(path, live_at_exit(target, rules, &instruction));
    if (instruction.kind != KIND_JUMP && ends_block(&instruction))
      break;
    // Strictly, the flags are what matters: a counter is cheapest where it may change them.
    if (rules == LIVE_STRICTLY && (path.reads | path.kills) & REGISTER_BIT(FLAGS_REGISTER))
      break;
    address = instruction.kind == KIND_JUMP ? instruction.target : end_of(&instruction);
  }
  return apply(path, ALL_REGISTERS);
}

// Most calls go to a few functions.
static register_set live_elsewhere(struct function *function, enum liveness_rules rules,
                                   uint64_t address) {
  if (rules != LIVE_STRICTLY || !address)
    return glance_at(function, rules, address);
  struct known_liveness *known = &function->input->known_liveness[memo_slot(address)];
  if (known->address != address)
    *known = (struct known_liveness){address, glance_at(function, rules, address)};
  return known->live;
}

// What a callee is seen to overwrite. A compiler that knows the callee may keep values in the rest.
static register_set surely_clobbered(struct function *function, uint64_t address) {
  const struct target *target = function->target;
  register_set clobbered = REGISTER_BIT(FLAGS_REGISTER);
  for (unsigned step = 0; step < LONGEST_LOOK; step++) {
    struct bytes code = input_code_from(function->input, address);
    if (!code.size)
      break;
    struct instruction instruction;
    target->decode(code, address, &instruction);
    if (input_code_at(function->input, address)->is_plt || instruction.kind == KIND_INDIRECT_CALL)
      return target->call_clobbered;
    clobbered |= input_effects(function->input, code, &instruction).kills;
    bool follows = instruction.kind == KIND_JUMP || instruction.kind == KIND_CALL;
    if (!follows && instruction.kind > KIND_BRANCH)
      break;
    address = follows ? instruction.target : end_of(&instruction);
  }
  return clobbered & target->call_clobbered;
}

static struct transfer transfer_of(struct function *function, enum liveness_rules rules,
                                   uint32_t index) {
  const struct instruction *instruction = &function->instructions.items[index];
  const struct effects *effects = effects_of(function, index);
  if (instruction->kind == KIND_CALL && rules == LIVE_STRICTLY)
    return (struct transfer){effects->reads | live_elsewhere(function, rules, instruction->target),
                             ALL_REGISTERS};
  struct transfer transfer = blind_transfer(function->target, rules, instruction, effects);
  if (instruction->kind == KIND_INDIRECT_CALL && rules == LIVE_STRICTLY)
    transfer.kills = ALL_REGISTERS;
  if (instruction->kind == KIND_CALL && rules == LIVE_AS_VALUE)
    transfer.kills = surely_clobbered(function, instruction->target);
  // The graph has no edges to landing pads, which get the callee-saved registers.
  if (is_call(instruction) && rules == LIVE_AS_VALUE && function->exceptions.sites.count)
    transfer.reads |= ~function->target->call_clobbered;
  return transfer;
}

static struct transfer transfer_from(struct function *function, enum liveness_rules rules,
                                     const struct block *block, uint32_t first) {
  struct transfer transfer = {0};
  for (uint32_t i = first; i < block->first + block->size && ~(transfer.reads | transfer.kills);
       i++)
    extend(&transfer, transfer_of(function, rules, i));
  return transfer;
}

register_set live_across(struct function *function, enum liveness_rules rules,
                         const register_set *live, const struct edge *edge) {
  if (edge->to != NO_INDEX)
    return live[edge->to];
  if (edge->kind == EDGE_EXIT)
    return live_at_exit(function->target, rules,
                        last_instruction(function, &function->blocks.items[edge->from]));
  if (edge->is_unlikely || (edge->kind == EDGE_TABLE && edge->address == function->end))
    return rules == LIVE_STRICTLY ? ALL_REGISTERS : 0;
  return live_elsewhere(function, rules, edge->address);
}

// What is live after the block on account of code outside the graph.
static register_set live_outside(struct function *function, enum liveness_rules rules,
                                 const register_set *live, const struct block *block) {
  if (rules == LIVE_STRICTLY && block->dispatch != NO_INDEX) {
    const struct dispatch *dispatch = &function->dispatches.items[block->dispatch];
    if (needs_bound_guard(dispatch) || !dispatch->is_table_proven)
      return ALL_REGISTERS;
  }
  register_set outside = 0;
  for (uint32_t i = 0; i < block->edge_count; i++)
    if (edges_of(function, block)[i].to == NO_INDEX)
      outside |= live_across(function, rules, live, &edges_of(function, block)[i]);
  return outside;
}

register_set *find_liveness(struct function *function, enum liveness_rules rules) {
  size_t count = function->blocks.count;
  register_set *live = arena_new_array(function->arena, register_set, count);
  register_set *kills = arena_new_array(function->arena, register_set, count);
  bool *queued = arena_new_array(function->arena, bool, count);
  index_vector queue = {0};
  for (uint32_t i = 0; i < count; i++) {
    const struct block *block = &function->blocks.items[i];
    struct transfer transfer = transfer_from(function, rules, block, block->first);
    bool decided = !~(transfer.reads | transfer.kills);
    live[i] = apply(transfer, decided ? 0 : live_outside(function, rules, live, block));
    kills[i] = transfer.kills;
    queued[i] = true;
    vector_push(function->arena, &queue, i);
  }
  while (queue.count) {
    uint32_t block = queue.items[--queue.count];
    queued[block] = false;
    for (uint32_t i = function->first_incoming[block]; i < function->first_incoming[block + 1];
         i++) {
      uint32_t from = function->edges.items[function->incoming[i]].from;
      register_set added = live[block] & ~kills[from] & ~live[from];
      live[from] |= added;
      if (added && !queued[from]) {
        queued[from] = true;
        queue.items[queue.count++] = from;
      }
    }
  }
  return live;
}

register_set live_before(struct function *function, enum liveness_rules rules,
                         const register_set *live, uint32_t instruction) {
  const struct block *block = &function->blocks.items[function->block_of[instruction]];
  register_set after = live_outside(function, rules, live, block);
  for (uint32_t i = 0; i < block->edge_count; i++)
    if (edges_of(function, block)[i].to != NO_INDEX)
      after |= live[edges_of(function, block)[i].to];
  return apply(transfer_from(function, rules, block, instruction), after);
}
