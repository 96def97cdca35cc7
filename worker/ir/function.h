// One function on its way through the passes. Everything is in `arena`, and linked by indices.
//
// The graph is closed: control enters the copy only at `entries`, and wherever the graph does not
// know a destination, control leaves for the original. So facts proven on this graph hold for the
// copy, whatever else the original can do.
#pragma once

#include "common/model/fragment.h"
#include "common/unwind/exceptions.h"
#include "common/unwind/states.h"
#include "worker/ir/input.h"
#include "worker/ir/instruction.h"

enum edge_kind {
  EDGE_FALL,  // To the next instruction. It comes first among a block's edges.
  EDGE_TAKEN, // A direct branch or jump.
  EDGE_TABLE, // One for each distinct target of a dispatch.
  EDGE_EXIT,  // A return, or an indirect jump to unknown places. Its address is zero.
  EDGE_MISS,  // From a guess that is wrong, to the transfer itself. It comes second.
};

struct edge {
  uint64_t address; // Of the destination, in the input.
  uint64_t count;
  uint32_t from;
  uint32_t to; // NO_INDEX if it leaves the function.
  enum edge_kind kind;
  bool is_exclusive; // Between a load-exclusive and its store: nothing may be put on it.
  bool is_unlikely;  // After a trap, or a call that seems not to return.
};

// Passes put code on an edge by adding a block that has an action instead of instructions.
enum block_action {
  ACTION_NONE,
  ACTION_COUNT,   // Adds one to counter `operand`.
  ACTION_RELOAD,  // After a wrong guess, gives register `operand` back its value.
  ACTION_RESTORE, // Carries out `restoration`.
  // These take the place of instruction `first`.
  // Goes on if the indirect call or jump would go to `guess`. It may spoil register `operand`.
  ACTION_GUESS,
  ACTION_GUESS_EARLY, // Likewise, with the instruction before it, which sets register `operand`.
  ACTION_GUESS_CASE,  // Goes on if the dispatch would take entry `guess` of its table.
  ACTION_PASS_ON,     // Leaves inlined code: calls `guess`, or without one where the jump goes.
};

#define NO_REGISTER UINT8_MAX

// What the original of a dispatch leaves in two registers, either of which may be NO_REGISTER.
struct restoration {
  uint8_t address_register; // It gets the block's address.
  uint8_t number_register;
  int32_t number;
};

struct block {
  uint64_t address;
  uint32_t first; // Instruction. For an action, the one that it leads to, or else comes from.
  uint32_t size;  // In instructions.
  uint32_t first_edge;
  uint32_t edge_count;
  uint32_t dispatch; // If it ends in a jump through a known table, else NO_INDEX.
  enum block_action action;
  uint32_t operand;
  register_set scratch; // For an action: registers and flags that it may overwrite.
  union {
    uint64_t guess;
    struct restoration restoration;
  };
  uint64_t count;
  bool is_entry;
  bool is_called;  // By the inlined instances of the blocks before it.
  bool is_landing; // An action that a table leads to.
  bool is_missed;  // Only a wrong guess leads to it.
  bool is_cold;    // The profile is sure enough that it does not run to split it off.
  bool is_dropped; // Nothing leads to it any more.
  uint8_t piece;
  uint8_t alignment;    // In bytes; zero for none.
  uint8_t most_padding; // The alignment is given up if it takes more.
};

enum {
  ENTERED_BY_CALL = 1, // Proven to be called, or to have its address taken as a function's.
  ENTERED_BY_JUMP = 2,
  ENTERED_BY_UNWINDER = 4,
  ENTERED_BY_LABEL = 8, // From old code that a computed goto has led to.
};

struct function_entry {
  uint64_t address;
  uint64_t count;
  uint32_t block;
  uint32_t ways;
};

// How the entries of a cloned table give the target.
enum clone_format {
  CLONE_FROM_BASE,  // 32 bits, added to the dispatch's original `base`.
  CLONE_FROM_TABLE, // 32 bits, added to the address of the original, which holds relocated
                    // pointers.
  CLONE_ABSOLUTE,   // 64 bits. Only in images that are not position-independent.
};

// An indirect jump through a constant table: to base + (table[index] << shift).
// The copy reads a clone instead. What is not proven is checked as it runs, by guards that leave
// for the original of `load`.
struct dispatch {
  // Set by the target's match_dispatch.
  uint32_t load; // The first instruction to be replaced. It is in the block of `jump`.
  uint32_t jump;
  uint64_t table;
  uint64_t base;
  uint8_t entry_size;
  uint8_t shift;
  bool is_signed;
  bool is_table_proven;
  uint8_t target_register; // It ends up holding the new target, not the old. NO_REGISTER if none.
  // Another that ends up differing from the original's, or NO_REGISTER. With CLONE_FROM_TABLE it
  // held the index, and otherwise these bits of the entry.
  uint8_t spoiled_register;
  uint64_t spoiled_bits;
  enum clone_format format;
  uint32_t limit;       // The index is proven to be less. Zero if nothing is proven.
  uint32_t expected;    // The length that a comparison suggests, or zero.
  uint8_t registers[6]; // For the target's own use.
  // Set by generic passes.
  address_vector targets; // One for each entry of the clone.
  index_vector edges;     // The edge of each.
  uint32_t clone_offset;  // In PIECE_TABLES.
};

// What the original leaves in the spoiled register when it takes this entry.
static inline int64_t spoiled_value(const struct dispatch *dispatch, uint32_t entry) {
  if (dispatch->format == CLONE_FROM_TABLE)
    return entry;
  int64_t offset = (int64_t)(dispatch->targets.items[entry] - dispatch->base);
  return (int64_t)((uint64_t)(offset / (1 << dispatch->shift)) & dispatch->spoiled_bits);
}

static inline bool needs_bound_guard(const struct dispatch *dispatch) {
  return !dispatch->limit || dispatch->limit > dispatch->targets.count;
}

static inline bool needs_guard(const struct dispatch *dispatch) {
  return !dispatch->is_table_proven || needs_bound_guard(dispatch);
}

// The code of one function in the graph: first its own, then each inlined instance of a callee.
struct body {
  struct function *source;
  uint32_t depth;     // One for a callee, and one more for each tail call since.
  uint32_t call;      // The instruction that it stands for.
  struct edge onward; // Where that returns to.
};

// The state of find_definitions().
struct walks {
  uint32_t count;
  uint64_t steps;
  uint32_t *last_visit; // By a block's first instruction.
  index_vector open;
};

#define INSTRUCTION_GRAIN 4
#define COUNTER_SIZE 8U

// What is known of the function as function_build() left it. No pass brings it up to date: inlined
// instructions have no place here, and one whose block is cut keeps that block's first part.
struct as_built {
  uint32_t *instruction_near; // For each stretch of INSTRUCTION_GRAIN bytes, the one at its start.
  uint32_t *block_of;         // For each instruction, or NO_INDEX.
  struct effects *effects;    // Filled on demand: see effects_of().
  bool *has_effects;
  register_set live_at_labels; // Once it is worked out.
  bool has_live_at_labels;
  bool has_stack_loan; // See may_lend_stack_pointer().
  bool knows_stack_loan;
  struct walks walks;
};

// The edges into block b are edges[first[b]] to edges[first[b + 1] - 1], until any edge changes.
// index_incoming_edges() lists them anew.
struct incoming {
  uint32_t *first;
  uint32_t *edges;
};

struct function {
  struct arena *arena;
  struct input *input;
  const struct target *target;
  const struct recipe *recipe;
  const struct function_task *task;
  enum skip_reason skip;

  // The original. These never change.
  uint64_t address;
  uint64_t end;
  const uint8_t *code;
  const struct fde *fde; // NULL if it is known only by a symbol.
  struct unwind_table unwind;
  struct exception_table exceptions; // If fde->lsda.
  uint32_t indirect_jumps;           // Among all its instructions, reachable or not.
  bool has_system_call;              // Likewise.
  bool has_barriers;                 // Against speculation past returns and indirect jumps.
  bool has_unknown_jump;             // An indirect one that is no dispatch...
  bool has_computed_jump;            // ...and that may not go to a pointer just as it was loaded.

  // The graph, which every pass leaves valid. What passes add follows what the original has.
  VECTOR(struct instruction) instructions; // All of the original's, reachable or not, by address.
  VECTOR(struct block) blocks;             // Of reachable code only, by address.
  VECTOR(struct edge) edges;
  VECTOR(struct function_entry) entries; // By address. The first is the function's start.
  VECTOR(struct dispatch) dispatches;    // By `jump`.
  VECTOR(struct body) bodies;

  // Worked out from the graph, and left behind when it changes.
  struct as_built as_built;
  struct incoming incoming;

  // What passes decide, for emission to carry out. Empty until then.
  index_vector order;  // The blocks as they are to be emitted.
  uint64_t gated_stub; // The PLT stub that a gate before the copy stands for, or zero.
  uint32_t *tallies;   // For each instruction, the first counter of its tally or zero. May be NULL.

  struct fragment fragment; // The result. Passes note their part, and emission adds the rest.
};

// Decodes the task's region and builds its graph, jump tables included. False, with `skip` set, if
// it must be left alone. The input's regions must have been found.
bool function_build(struct function *function, struct input *input, const struct recipe *recipe,
                    const struct function_task *task, struct arena *arena);
// The same, with `code` in place of what the input holds from the region's start on.
bool function_build_from(struct function *function, struct bytes code, struct input *input,
                         const struct recipe *recipe, const struct function_task *task,
                         struct arena *arena);

// Returns false, for `return skip_function(...)`.
bool skip_function(struct function *function, enum skip_reason reason);

// The instruction that starts at `address`, or NO_INDEX.
uint32_t instruction_at(const struct function *function, uint64_t address);
// The instruction that holds `address`, or NO_INDEX.
uint32_t instruction_around(const struct function *function, uint64_t address);
const struct effects *effects_of(struct function *function, uint32_t instruction);
// Whether the task has a reference to `address` of a kind in `kinds`, a set of REFERENCE_BIT()s.
bool is_referenced(const struct function *function, uint64_t address, unsigned kinds);
#define REFERENCE_BIT(kind) (1U << (kind))
// Whether the program was seen to write there, in constant data or in the PLT.
bool is_written(const struct function *function, uint64_t address, uint64_t size);
// Whether the bytes are read-only, and nothing shows that the program writes them all the same.
bool is_constant_table(const struct function *function, uint64_t address, uint64_t size);

// Whether anything names a place inside the function, so that an indirect jump may be a goto.
bool has_named_place(const struct function *function);

// The bytes after a return or an indirect jump that keep the processor from running on past it.
struct bytes barrier_after(const struct function *function, const struct instruction *instruction);

// Whether the unwind rules at `address` can be made to describe a lowered stack pointer.
bool may_move_stack_at(const struct function *function, uint64_t address);
// stack.c. Whether the stack pointer may, somewhere in the function, point at other data.
bool may_lend_stack_pointer(struct function *function);

// Whether the frame at `address` is as deep as a call leaves it. The function must have an FDE.
bool has_initial_frame(const struct function *function, uint64_t address);

// Whether the instruction is left out of the copy.
bool is_dropped_nop(const struct function *function, uint32_t instruction);
bool has_hot_block(const struct function *function);
// Whether the copy may lie so far from the original that only veneers reach it.
bool has_far_copy(const struct function *function);

// Brings `incoming` up to date.
void index_incoming_edges(struct function *function);
// Adds a block that performs `action` and goes on to `block`, or if that is NO_INDEX to `address`.
uint32_t add_action_block(struct function *function, enum block_action action, uint32_t operand,
                          uint32_t block, uint64_t address);
// Reroutes an edge through such a block, and returns that.
uint32_t add_action_on_edge(struct function *function, uint32_t edge, enum block_action action,
                            uint32_t operand);

// Leads an edge past its destination, which has only one way out, and takes its count along.
void bypass_block(struct function *function, struct edge *edge);

// split.c. Each returns the block that starts with the instruction. The second makes it end there
// too.
uint32_t split_block(struct function *function, uint32_t index, uint32_t first);
uint32_t isolate_instruction(struct function *function, uint32_t index, uint32_t instruction);
// Makes the block a guess, and moves its instructions to a new last block for the misses. Returns
// the edge of the hits, which is still to be aimed.
uint32_t add_guess(struct function *function, uint32_t index, enum block_action action,
                   uint64_t guess, uint64_t hits);

static inline bool is_inside(const struct function *function, uint64_t address) {
  return address >= function->address && address < function->end;
}

static inline const struct body *body_of(const struct function *function,
                                         const struct instruction *instruction) {
  return &function->bodies.items[instruction->body];
}

static inline const uint8_t *code_of(const struct function *function,
                                     const struct instruction *instruction) {
  const struct function *source =
      instruction->body ? body_of(function, instruction)->source : function;
  return source->code + (instruction->address - source->address);
}

static inline uint64_t end_of(const struct instruction *instruction) {
  return instruction->address + instruction->size;
}

// The block must have instructions.
static inline const struct instruction *last_instruction(const struct function *function,
                                                         const struct block *block) {
  return &function->instructions.items[block->first + block->size - 1];
}

static inline bool is_guess(const struct block *block) {
  return block->action == ACTION_GUESS || block->action == ACTION_GUESS_EARLY ||
         block->action == ACTION_GUESS_CASE;
}

static inline bool replaces_instruction(const struct block *block) {
  return is_guess(block) || block->action == ACTION_PASS_ON;
}

static inline uint64_t block_bytes(const struct function *function, const struct block *block) {
  const uint64_t typical_action = 5;
  return block->size                   ? end_of(last_instruction(function, block)) - block->address
         : replaces_instruction(block) ? typical_action * block->edge_count
                                       : 0;
}

// The block that is emitted right after the one at `place` in the order, or NO_INDEX.
static inline uint32_t block_after(const struct function *function, size_t place) {
  const uint32_t *order = function->order.items;
  const struct block *blocks = function->blocks.items;
  return place + 1 < function->order.count &&
                 blocks[order[place + 1]].piece == blocks[order[place]].piece
             ? order[place + 1]
             : NO_INDEX;
}

static inline struct edge *edges_of(const struct function *function, const struct block *block) {
  return &function->edges.items[block->first_edge];
}
