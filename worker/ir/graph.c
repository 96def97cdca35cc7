// Blocks and edges. Only what control can reach is included, so data among the code stays behind.
// A branch that does not land on a decoded instruction, such as one over a lock prefix, is an edge
// to the original.
#include "worker/ir/graph.h"

enum {
  REACHED = 1,
  LEADER = 2,
  // Processors promise progress only for exclusive sequences shorter than this.
  LONGEST_EXCLUSIVE_BLOCKS = 64,
};

struct graph_walk {
  struct function *function;
  uint8_t *marks;
  index_vector pending;
};

static uint32_t dispatch_of(const struct function *function, uint32_t jump) {
  size_t low = 0;
  size_t high = function->dispatches.count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (function->dispatches.items[middle].jump < jump)
      low = middle + 1;
    else
      high = middle;
  }
  return low < function->dispatches.count && function->dispatches.items[low].jump == jump
             ? (uint32_t)low
             : NO_INDEX;
}

static void reach(struct graph_walk *walk, uint32_t index) {
  if (index >= walk->function->instructions.count || walk->marks[index] & LEADER)
    return;
  walk->marks[index] |= LEADER;
  vector_push(walk->function->arena, &walk->pending, index);
}

// Whatever follows a call that does not return need not be code.
static bool is_followed_by_junk(const struct function *function, uint32_t call) {
  uint32_t next = call + 1;
  while (next < function->instructions.count && function->instructions.items[next].kind == KIND_NOP)
    next++;
  return next == function->instructions.count ||
         function->instructions.items[next].kind == KIND_INVALID;
}

static void reach_successors(struct graph_walk *walk, uint32_t index) {
  const struct function *function = walk->function;
  const struct instruction *instruction = &function->instructions.items[index];
  if (instruction->kind == KIND_BRANCH)
    reach(walk, index + 1);
  if (is_direct_branch(instruction))
    reach(walk, instruction_at(function, instruction->target));
  uint32_t dispatch =
      instruction->kind == KIND_INDIRECT_JUMP ? dispatch_of(function, index) : NO_INDEX;
  if (dispatch != NO_INDEX)
    vector_each (target, &function->dispatches.items[dispatch].targets)
      reach(walk, instruction_at(function, *target));
}

static bool walk_from(struct graph_walk *walk, uint32_t index) {
  struct function *function = walk->function;
  for (; index < function->instructions.count && !(walk->marks[index] & REACHED); index++) {
    const struct instruction *instruction = &function->instructions.items[index];
    if (instruction->kind == KIND_INVALID)
      return skip_function(function, SKIP_UNDECODABLE);
    walk->marks[index] |= REACHED;
    if (ends_block(instruction)) {
      reach_successors(walk, index);
      break;
    }
    if (is_call(instruction) && is_followed_by_junk(function, index))
      break;
  }
  return true;
}

static void make_blocks(struct function *function, const uint8_t *marks) {
  size_t leaders = 0;
  for (size_t i = 0; i < function->instructions.count; i++)
    leaders += marks[i] & LEADER ? 1 : 0;
  function->blocks.count = 0;
  function->edges.count = 0;
  // Passes add about as many again.
  vector_reserve(function->arena, &function->blocks, 2 * leaders);
  vector_reserve(function->arena, &function->edges, 3 * leaders);
  for (uint32_t i = 0; i < function->instructions.count; i++) {
    if (!(marks[i] & REACHED)) {
      function->as_built.block_of[i] = NO_INDEX;
      continue;
    }
    if (marks[i] & LEADER)
      vector_push(
          function->arena, &function->blocks,
          {.address = function->instructions.items[i].address, .first = i, .dispatch = NO_INDEX});
    vector_last(&function->blocks)->size++;
    function->as_built.block_of[i] = (uint32_t)function->blocks.count - 1;
  }
}

static uint32_t block_at(const struct function *function, uint64_t address) {
  uint32_t index = instruction_at(function, address);
  uint32_t block = index == NO_INDEX ? NO_INDEX : function->as_built.block_of[index];
  return block != NO_INDEX && function->blocks.items[block].first == index ? block : NO_INDEX;
}

static struct edge *add_edge(struct function *function, uint32_t from, enum edge_kind kind,
                             uint64_t address, uint32_t to) {
  vector_push(function->arena, &function->edges,
              {.address = address, .from = from, .to = to, .kind = kind});
  function->blocks.items[from].edge_count++;
  return vector_last(&function->edges);
}

static void add_table_edges(struct function *function, uint32_t from, struct dispatch *dispatch) {
  struct slot {
    uint64_t target;
    uint32_t index;
  };
  VECTOR(struct slot) slots = {0};
  for (uint32_t i = 0; i < dispatch->targets.count; i++)
    vector_push(function->arena, &slots, {dispatch->targets.items[i], i});
  vector_sort(&slots);
  dispatch->edges.count = 0;
  vector_reserve(function->arena, &dispatch->edges, slots.count);
  dispatch->edges.count = slots.count;
  vector_each (slot, &slots) {
    if (slot == slots.items || slot[-1].target != slot->target)
      add_edge(function, from, EDGE_TABLE, slot->target, block_at(function, slot->target));
    dispatch->edges.items[slot->index] = (uint32_t)function->edges.count - 1;
  }
}

static void add_fall_edge(struct function *function, uint32_t from) {
  const struct instruction *last = last_instruction(function, &function->blocks.items[from]);
  bool adjacent =
      from + 1 < function->blocks.count && function->blocks.items[from + 1].address == end_of(last);
  // Code resumed after a trap is so rare that it may as well be the original.
  uint32_t to = adjacent && last->kind != KIND_TRAP ? from + 1 : NO_INDEX;
  add_edge(function, from, EDGE_FALL, end_of(last), to)->is_unlikely =
      last->kind == KIND_TRAP || (is_call(last) && to == NO_INDEX);
}

static void add_edges(struct function *function, uint32_t from) {
  struct block *block = &function->blocks.items[from];
  const struct instruction *last = last_instruction(function, block);
  block->first_edge = (uint32_t)function->edges.count;
  if (last->kind == KIND_INDIRECT_JUMP)
    block->dispatch = dispatch_of(function, block->first + block->size - 1);
  if (block->dispatch != NO_INDEX)
    add_table_edges(function, from, &function->dispatches.items[block->dispatch]);
  else if (last->kind == KIND_INDIRECT_JUMP || last->kind == KIND_RETURN)
    add_edge(function, from, EDGE_EXIT, 0, NO_INDEX);
  else if (last->kind != KIND_JUMP)
    add_fall_edge(function, from);
  if (is_direct_branch(last))
    add_edge(function, from, EDGE_TAKEN, last->target, block_at(function, last->target));
}

// What is known of a block in the search for a store-exclusive.
struct prospect {
  uint8_t blocks_searched;
  bool leads_to_store;
};

// Marks the edges on which a load-exclusive just before `index` can still meet its store.
// NOLINTNEXTLINE(misc-no-recursion): `blocks_left` bounds the depth.
static bool leads_to_store(struct function *function, struct prospect *prospects,
                           const struct block *block, uint32_t index, unsigned blocks_left) {
  for (; index < block->first + block->size; index++) {
    const struct instruction *instruction = &function->instructions.items[index];
    if (instruction->flags & (IS_EXCLUSIVE_LOAD | IS_EXCLUSIVE_STORE) || is_call(instruction))
      return instruction->flags & IS_EXCLUSIVE_STORE;
  }
  bool found = false;
  for (uint32_t i = 0; blocks_left && block->dispatch == NO_INDEX && i < block->edge_count; i++) {
    struct edge *edge = &edges_of(function, block)[i];
    if (edge->to == NO_INDEX)
      continue;
    const struct block *next = &function->blocks.items[edge->to];
    struct prospect *prospect = &prospects[edge->to];
    if (prospect->blocks_searched < blocks_left) {
      prospect->blocks_searched = (uint8_t)blocks_left;
      prospect->leads_to_store |=
          leads_to_store(function, prospects, next, next->first, blocks_left - 1);
    }
    if (prospect->leads_to_store)
      found = edge->is_exclusive = true;
  }
  return found;
}

static void mark_exclusive_edges(struct function *function) {
  struct prospect *prospects = NULL;
  for (uint32_t i = 0; i < function->instructions.count; i++) {
    uint32_t block = function->as_built.block_of[i];
    if (!(function->instructions.items[i].flags & IS_EXCLUSIVE_LOAD) || block == NO_INDEX)
      continue;
    if (!prospects)
      prospects = arena_new_array(function->arena, struct prospect, function->blocks.count);
    leads_to_store(function, prospects, &function->blocks.items[block], i + 1,
                   LONGEST_EXCLUSIVE_BLOCKS);
  }
}

void index_incoming_edges(struct function *function) {
  // Counted two places up, so that filling leaves each block's start in its own place.
  uint32_t *first = arena_new_array(function->arena, uint32_t, function->blocks.count + 2);
  vector_each (edge, &function->edges)
    if (edge->to != NO_INDEX)
      first[edge->to + 2]++;
  for (size_t i = 2; i < function->blocks.count + 2; i++)
    first[i] += first[i - 1];
  function->incoming.edges = arena_new_array(function->arena, uint32_t, function->edges.count);
  for (uint32_t i = 0; i < function->edges.count; i++)
    if (function->edges.items[i].to != NO_INDEX)
      function->incoming.edges[first[function->edges.items[i].to + 1]++] = i;
  function->incoming.first = first;
}

bool build_graph(struct function *function) {
  size_t count = function->instructions.count;
  struct graph_walk walk = {function, arena_new_array(function->arena, uint8_t, count), {0}};
  vector_each (entry, &function->entries)
    reach(&walk, instruction_at(function, entry->address));
  while (walk.pending.count)
    if (!walk_from(&walk, walk.pending.items[--walk.pending.count]))
      return false;

  if (!function->as_built.block_of)
    function->as_built.block_of = arena_new_array(function->arena, uint32_t, count);
  make_blocks(function, walk.marks);
  for (uint32_t block = 0; block < function->blocks.count; block++)
    add_edges(function, block);
  vector_each (entry, &function->entries) {
    entry->block = block_at(function, entry->address);
    function->blocks.items[entry->block].is_entry = true;
  }
  mark_exclusive_edges(function);
  index_incoming_edges(function);
  return true;
}
