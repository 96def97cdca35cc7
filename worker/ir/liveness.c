// Backward data flow over the registers of a function, with a glance at the code that it calls or
// jumps to.
#include "worker/ir/dataflow.h"

#include "worker/ir/target.h"

enum {
  LONGEST_GLANCE = 16, // In instructions.
  MOST_SEARCH_STEPS = 512,
  MOST_SEARCH_PATHS = 64,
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
static struct transfer blind_transfer(enum liveness_rules rules,
                                      const struct instruction *instruction,
                                      const struct effects *effects) {
  struct transfer transfer = {effects->reads, effects->kills};
  if (is_call(instruction) || instruction->kind == KIND_TRAP)
    *(rules == LIVE_STRICTLY ? &transfer.reads : &transfer.kills) = ALL_REGISTERS;
  return transfer;
}

static register_set live_in_unknown_code(enum liveness_rules rules) {
  return rules == LIVE_STRICTLY ? ALL_REGISTERS : 0;
}

// A way through other code, and the registers that have been neither read nor overwritten on it.
struct path {
  uint64_t address;
  register_set open;
  unsigned length;
};

struct glance {
  struct input *input;
  enum liveness_rules rules;
  register_set live;
  unsigned steps;
  unsigned path_count;
  struct path paths[MOST_SEARCH_PATHS]; // As each began.
};

static void add_path(struct glance *glance, uint64_t address, struct path path) {
  for (unsigned i = 0; i < glance->path_count; i++)
    if (glance->paths[i].address == address)
      path.open &= ~glance->paths[i].open;
  if (glance->path_count == MOST_SEARCH_PATHS)
    glance->live |= path.open;
  else if (path.open)
    glance->paths[glance->path_count++] = (struct path){address, path.open, path.length};
}

// The flags are what matters most: guards need them dead, and counters are cheapest there. Since
// counters are many and can do without, a strict glance stays short and passes no branch.
static bool is_worth_following(const struct glance *glance, const struct path *path) {
  return path->open & ~glance->live & REGISTER_BIT(FLAGS_REGISTER) &&
         (glance->rules == LIVE_STRICTLY ? path->length < LONGEST_GLANCE
                                         : glance->steps < MOST_SEARCH_STEPS);
}

// Follows a path to the end of its block. Returns those of its open registers that count as live.
static register_set follow(struct glance *glance, struct path path) {
  const struct target *target = glance->input->target;
  struct instruction before = {0};
  while (path.open && is_worth_following(glance, &path)) {
    struct instruction instruction;
    struct bytes code = input_decode(glance->input, path.address, &instruction);
    if (instruction.kind == KIND_INVALID ||
        (glance->rules == LIVE_STRICTLY && input_may_be_replaced(glance->input, path.address)))
      break;
    struct effects effects = input_effects(glance->input, code, &instruction);
    if (instruction.kind == KIND_BRANCH && before.size && target->tests_fresh_flags &&
        target->tests_fresh_flags(code.data - before.size, &before, &instruction))
      effects.reads &= ~REGISTER_BIT(FLAGS_REGISTER);
    before = instruction;
    struct transfer transfer = blind_transfer(glance->rules, &instruction, &effects);
    glance->live |= path.open & transfer.reads;
    glance->steps++;
    path = (struct path){end_of(&instruction), path.open & ~transfer.reads & ~transfer.kills,
                         path.length + 1};
    if (instruction.kind == KIND_RETURN || instruction.kind == KIND_INDIRECT_JUMP)
      return path.open & live_in_unknown_code(glance->rules);
    if (instruction.kind == KIND_BRANCH && glance->rules != LIVE_STRICTLY)
      add_path(glance, path.address, path);
    else if (instruction.kind != KIND_JUMP && ends_block(&instruction))
      break;
    if (is_direct_branch(&instruction)) {
      add_path(glance, instruction.target, path);
      return 0;
    }
  }
  return path.open;
}

// Searches other code for a while. What it does not see overwritten on every path is live.
static register_set glance_at(struct input *input, enum liveness_rules rules, uint64_t address) {
  struct glance glance = {input, rules, .path_count = 1, .paths = {{address, ALL_REGISTERS, 0}}};
  for (unsigned i = 0; i < glance.path_count; i++) {
    register_set live = follow(&glance, glance.paths[i]);
    glance.live |= live;
  }
  return glance.live;
}

// Most calls go to a few functions.
static register_set live_elsewhere(struct function *function, enum liveness_rules rules,
                                   uint64_t address) {
  if (rules != LIVE_STRICTLY || !address)
    return glance_at(function->input, rules, address);
  struct known_registers *known = &function->input->known_liveness[memo_slot(address)];
  if (known->address != address)
    *known = (struct known_registers){address, glance_at(function->input, rules, address)};
  return known->registers;
}

static struct transfer transfer_of(struct function *function, enum liveness_rules rules,
                                   uint32_t index) {
  const struct instruction *instruction = &function->instructions.items[index];
  const struct effects *effects = effects_of(function, index);
  if (instruction->kind == KIND_CALL && rules == LIVE_STRICTLY)
    return (struct transfer){effects->reads | live_elsewhere(function, rules, instruction->target),
                             ALL_REGISTERS};
  return blind_transfer(rules, instruction, effects);
}

static struct transfer transfer_from(struct function *function, enum liveness_rules rules,
                                     const struct block *block, uint32_t first) {
  struct transfer transfer = {0};
  for (uint32_t i = first; i < block->first + block->size && ~(transfer.reads | transfer.kills);
       i++)
    extend(&transfer, transfer_of(function, rules, i));
  return transfer;
}

// A computed goto may lead to any of them. An interpreter asks for each of its jumps.
static register_set live_at_named_places(struct function *function) {
  uint64_t examined = function->address;
  if (!function->as_built.has_live_at_labels)
    vector_each (reference, &function->task->references) {
      if (reference->target != examined && reference->kind != REFERENCE_JUMP &&
          instruction_at(function, reference->target) != NO_INDEX) {
        examined = reference->target;
        function->as_built.live_at_labels |=
            glance_at(function->input, LIVE_WITHIN_CALLS, examined);
      }
    }
  function->as_built.has_live_at_labels = true;
  return function->as_built.live_at_labels;
}

register_set live_across(struct function *function, enum liveness_rules rules,
                         const register_set *live, const struct edge *edge) {
  if (edge->to != NO_INDEX)
    return live[edge->to];
  if (edge->kind == EDGE_EXIT && rules != LIVE_STRICTLY &&
      last_instruction(function, &function->blocks.items[edge->from])->kind != KIND_RETURN)
    return live_at_named_places(function);
  if (edge->kind == EDGE_EXIT || edge->is_unlikely ||
      (edge->kind == EDGE_TABLE && edge->address == function->end))
    return live_in_unknown_code(rules);
  return live_elsewhere(function, rules, edge->address);
}

// What is live after the block on account of code outside the graph.
static register_set live_outside(struct function *function, enum liveness_rules rules,
                                 const register_set *live, const struct block *block) {
  if (rules == LIVE_STRICTLY && block->dispatch != NO_INDEX &&
      needs_guard(&function->dispatches.items[block->dispatch]))
    return ALL_REGISTERS;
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
    for (uint32_t i = function->incoming.first[block]; i < function->incoming.first[block + 1];
         i++) {
      uint32_t from = function->edges.items[function->incoming.edges[i]].from;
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

bool are_flags_live(struct function *function, uint32_t instruction, const register_set **live) {
  enum liveness_rules rules = function->task->passes_scratch ? LIVE_STRICTLY : LIVE_WITHIN_CALLS;
  if (!*live)
    *live = find_liveness(function, rules);
  const struct block *block = &function->blocks.items[function->as_built.block_of[instruction]];
  register_set after = live_outside(function, rules, *live, block);
  for (uint32_t i = 0; i < block->edge_count; i++)
    if (edges_of(function, block)[i].to != NO_INDEX)
      after |= (*live)[edges_of(function, block)[i].to];
  return apply(transfer_from(function, rules, block, instruction), after) &
         REGISTER_BIT(FLAGS_REGISTER);
}

bool may_read_flags_at(struct function *function, uint64_t address) {
  return glance_at(function->input, LIVE_WITHIN_CALLS, address) & REGISTER_BIT(FLAGS_REGISTER);
}
