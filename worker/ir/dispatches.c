// Jump tables. A table that is not cloned sends control back to old text, where a hot loop may
// then stay. The original table is never changed, since it may double as data, and neither is the
// register that points to it.
//
// Lengths are presumed, but none can miscompile: an entry too many is never used, and unless the
// index is proven to fit the clone, a guard sends larger ones to the original.
#include "worker/ir/graph.h"

#include "worker/ir/dataflow.h"
#include "worker/ir/target.h"

enum {
  LONGEST_TABLE = 1 << 16,
  LONGEST_NARROW_TABLE = 256,
  MOST_ENTRIES = 1 << 20,    // In all the tables of a function.
  MOST_ROUNDS = 32,          // Each finds the switches nested one level deeper.
  MOST_FOREIGN_ENTRIES = 16, // In a row, with different targets, before the table is taken to end.
};

struct search {
  struct function *function;
  bool *given_up; // By instruction.
  size_t entry_count;
  bool is_full;        // Reading each further table only to drop it would take quadratic time.
  address_vector data; // What the function refers to outside itself: each starts another object.
};

static bool read_target(const struct function *function, const struct dispatch *dispatch,
                        struct bytes table, size_t index, uint64_t *target) {
  size_t size = dispatch->entry_size;
  if (table.size / size <= index)
    return false;
  uint64_t entry = dispatch->format == CLONE_FROM_TABLE
                       ? input_code_pointer_at(function->input, dispatch->table + index * size)
                       : load_le(table.data + index * size, size);
  if (dispatch->is_signed)
    entry = (uint64_t)sign_extend(entry, (unsigned)size * 8);
  *target = dispatch->base + (entry << dispatch->shift);
  // The case of a default that cannot happen is a label at the very end.
  if (*target == function->end)
    return true;
  uint32_t around = instruction_around(function, *target);
  if (around == NO_INDEX)
    return input_code_at(function->input, *target) &&
           *target % function->target->instruction_alignment == 0;
  const struct instruction *instruction = &function->instructions.items[around];
  return instruction->address == *target && instruction->kind != KIND_INVALID;
}

// Nearly any byte or half seems to be an entry. Such entries are too short for another section.
static bool is_narrow(const struct dispatch *dispatch) {
  return dispatch->entry_size < sizeof(uint32_t);
}

static size_t longest_length(const struct search *search, const struct dispatch *dispatch) {
  size_t length = dispatch->expected ? dispatch->expected : LONGEST_TABLE;
  if (dispatch->limit)
    length = min_u64(length, dispatch->limit);
  else if (!dispatch->expected && is_narrow(dispatch))
    length = LONGEST_NARROW_TABLE;
  size_t next = vector_lower_bound(&search->data, dispatch->table + 1);
  if (!dispatch->expected && next < search->data.count)
    length = min_u64(length, (search->data.items[next] - dispatch->table) / dispatch->entry_size);
  return min_u64(length, LONGEST_TABLE);
}

// What follows a table is often another function's, whose entries also seem to lead into code.
// So without a comparison to go by, the table ends with its last entry into this function.
static void read_table(struct search *search, struct dispatch *dispatch) {
  struct function *function = search->function;
  struct bytes table = image_bytes_at(&function->input->image, dispatch->table);
  size_t longest = longest_length(search, dispatch);
  size_t own = 0;
  unsigned foreign = 0;
  uint64_t target = 0;
  for (size_t i = 0; i < longest && read_target(function, dispatch, table, i, &target); i++) {
    if (target >= function->address && target <= function->end) {
      own = i + 1;
      foreign = 0;
    } else if (!dispatch->expected && (!i || target != *vector_last(&dispatch->targets)) &&
               (is_narrow(dispatch) || ++foreign > MOST_FOREIGN_ENTRIES)) {
      break;
    }
    vector_push(function->arena, &dispatch->targets, target);
  }
  if (!dispatch->expected && dispatch->targets.count != dispatch->limit)
    dispatch->targets.count = own;
}

static bool add_dispatch(struct search *search, struct dispatch *dispatch) {
  struct function *function = search->function;
  if (search->is_full)
    return false;
  read_table(search, dispatch);
  size_t count = dispatch->targets.count;
  search->is_full = search->entry_count + count > MOST_ENTRIES;
  if (!count || search->is_full ||
      !is_constant_table(function, dispatch->table, count * dispatch->entry_size) ||
      (dispatch->format != CLONE_FROM_TABLE &&
       input_is_relocated(function->input, dispatch->table, count * dispatch->entry_size)))
    return false;
  search->entry_count += count;
  return true;
}

static bool same_table(const struct dispatch *a, const struct dispatch *b) {
  return a->table == b->table && a->format == b->format && a->base == b->base &&
         a->entry_size == b->entry_size && a->shift == b->shift && a->is_signed == b->is_signed;
}

// Returns whether `dispatch` is to be kept. A jump that was matched once and then no longer is,
// because new edges spoil the match, is given up. So the rounds come to an end.
static bool match(struct search *search, const struct block *block, bool may_add,
                  struct dispatch *dispatch) {
  struct function *function = search->function;
  uint32_t jump = block->first + block->size - 1;
  bool known = block->dispatch != NO_INDEX;
  if (search->given_up[jump] || (!known && !may_add))
    return false;
  *dispatch = (struct dispatch){
      .jump = jump, .target_register = NO_REGISTER, .spoiled_register = NO_REGISTER};
  bool matched = function->target->match_dispatch(function, jump, dispatch);
  if (known) {
    const struct dispatch *before = &function->dispatches.items[block->dispatch];
    dispatch->targets = before->targets;
    dispatch->edges = before->edges;
    search->given_up[jump] = !matched || !same_table(dispatch, before);
  } else if (matched) {
    search->given_up[jump] = !add_dispatch(search, dispatch);
  }
  return matched && !search->given_up[jump];
}

// Returns whether the set of dispatches changed.
static bool match_all(struct search *search, bool may_add) {
  struct function *function = search->function;
  __typeof__(function->dispatches) found = {0};
  bool changed = false;
  vector_each (block, &function->blocks) {
    if (last_instruction(function, block)->kind != KIND_INDIRECT_JUMP)
      continue;
    struct dispatch dispatch;
    bool kept = match(search, block, may_add, &dispatch);
    changed |= kept != (block->dispatch != NO_INDEX);
    if (kept)
      vector_push(function->arena, &found, dispatch);
  }
  changed |= found.count != function->dispatches.count;
  function->dispatches = found;
  return changed;
}

// Where the spoiled register lives on, one instruction on the edge must be able to restore it.
static bool can_restore(struct function *function, const struct dispatch *dispatch) {
  if (dispatch->spoiled_register == NO_REGISTER)
    return true;
  const struct block *block = &function->blocks.items[function->as_built.block_of[dispatch->jump]];
  uint32_t *latest =
      arena_new_array(function->arena, uint32_t, block->edge_count); // Entry, plus 1.
  for (uint32_t entry = 0; entry < dispatch->edges.count; entry++) {
    uint32_t *before = &latest[dispatch->edges.items[entry] - block->first_edge];
    int64_t value = spoiled_value(dispatch, entry);
    bool is_one_number = fits_signed(value, function->target->number_bits) &&
                         (!*before || value == spoiled_value(dispatch, *before - 1));
    if (!is_one_number &&
        !is_overwritten_from(function, dispatch->targets.items[entry], dispatch->spoiled_register))
      return false;
    *before = entry + 1;
  }
  return true;
}

// A table may go on past its presumed end, to cases that the graph lacks. This says whether any
// code outside the graph starts by reading the flags.
static bool has_hidden_flag_reader(struct function *function) {
  const register_set flags = REGISTER_BIT(FLAGS_REGISTER);
  bool are_fresh = false;
  for (uint32_t i = 0; i < function->instructions.count; i++) {
    const struct instruction *instruction = &function->instructions.items[i];
    bool is_hidden = function->as_built.block_of[i] == NO_INDEX;
    if (is_hidden && !are_fresh && surely_reads(effects_of(function, i)) & flags)
      return true;
    are_fresh = is_hidden && (!ends_block(instruction) || instruction->kind == KIND_BRANCH) &&
                (are_fresh || effects_of(function, i)->writes & flags);
  }
  return false;
}

static bool passes_flags_on(struct function *function, const struct dispatch *dispatch) {
  return !(written_between(function, dispatch->load, dispatch->jump) &
           REGISTER_BIT(FLAGS_REGISTER));
}

// Gives up the dispatches that cannot be emitted, and returns whether there were any.
static bool reject_unsafe(struct search *search) {
  struct function *function = search->function;
  if (!function->dispatches.count)
    return false;
  const register_set *live = NULL;
  bool hides_reader = has_hidden_flag_reader(function);
  bool rejected = false;
  vector_each (dispatch, &function->dispatches) {
    bool needs_flags =
        needs_guard(dispatch) && (are_flags_live(function, dispatch->load, &live) ||
                                  (hides_reader && passes_flags_on(function, dispatch)));
    if (needs_flags || !can_restore(function, dispatch) ||
        !function->target->accept_dispatch(function, dispatch))
      rejected = search->given_up[dispatch->jump] = true;
  }
  return rejected;
}

bool resolve_dispatches(struct function *function) {
  if (!switch_on(function->recipe, SWITCH_CLONE_TABLES) || !function->indirect_jumps)
    return true;
  struct search search = {.function = function,
                          .given_up =
                              arena_new_array(function->arena, bool, function->instructions.count)};
  vector_each (instruction, &function->instructions)
    if (instruction->use == USE_ADDRESS)
      vector_push(function->arena, &search.data, instruction->target);
  vector_sort(&search.data);

  for (unsigned round = 0;; round++) {
    if (!match_all(&search, round < MOST_ROUNDS)) {
      if (!reject_unsafe(&search))
        return true;
      match_all(&search, false);
    }
    if (!build_graph(function))
      return false;
  }
}
