// What is known on one path: the registers, and some words of memory that it has stored to.
#pragma once

#include "worker/evidence/values.h"
#include "worker/ir/steps.h"

#define MOST_CELLS 64 // A set of them fits a word.
#define MOST_FRAMES 7

// A word of memory.
struct cell {
  uint64_t place;
  struct value value;
  uint64_t source; // The word of the image that it is a copy of, if that is known.
  bool is_lent;    // A callee was given its address, and may have overwritten it.
  bool is_old;     // A call has been made since.
};

// A call that a path has gone into, and what is put back when it returns.
struct frame {
  uint64_t call;
  uint64_t function;
  uint64_t resumption; // Zero if the path ends there.
  struct value stack_pointer;
  struct value frame_pointer;
  uint64_t lasting; // The signature of what outlasts any call.
  unsigned doubt;
  bool is_eager; // The addresses that the callee forms are followed too.
};

struct state {
  uint64_t address;      // Of the next instruction.
  register_set known;    // Of the registers.
  register_set followed; // Those of them whose values have an interest.
  struct value values[STEP_REGISTERS];
  unsigned doubt;   // The branches that it has passed. Each makes it likelier that it never runs.
  uint64_t doubted; // The subjects at the last of them, where that matters.
  bool is_changed_by_callee; // One that it went into has changed what is followed.
  bool has_comparison;       // The flags are from comparing these.
  struct value compared[2];
  // The code that was last accessed. A loop's end tells how much of it is.
  struct value scanned;
  struct value span; // What was last added to an address of code, which may give the loop's end.
  uint8_t span_shift;
  uint8_t scanned_size;
  uint8_t scanned_use;
  // What a switch leaves: the last indexed load of the image's data, and the number compared with.
  struct value entry;
  uint64_t last_limit;
  // The last bound that was tested, and the identity of what was tested against it.
  struct value bound;
  uint64_t bounded;
  unsigned patience; // If set, it waits for up to this many turns.
  unsigned skipped;  // The bytes of an array that other paths see to, at the next instruction.
  unsigned entered;  // The number of frames.
  unsigned cell_count;
  unsigned followed_cells;
  unsigned lent_cells; // Of those.
  // These come last, since only a part of each is copied.
  struct frame frames[MOST_FRAMES];
  struct cell cells[MOST_CELLS]; // The oldest first.
};

#define each_cell(each, state)                                                                     \
  for (const struct cell *(each) = (state)->cells; (each) < (state)->cells + (state)->cell_count;  \
       (each)++)

void state_start(struct state *state, uint64_t address);
void state_copy(struct state *to, const struct state *from);

static inline bool state_follows(const struct state *state) {
  return state->followed || state->followed_cells;
}

// Tells which addresses of code are followed in registers, or failing that in memory. Zero for
// none.
uint64_t state_subjects(const struct state *state);

// Whether all that is followed may be gone.
static inline bool state_is_fading(const struct state *state) {
  return !state->followed && state->followed_cells && state->lent_cells == state->followed_cells;
}

static inline bool state_is_eager(const struct state *state) {
  return state->entered && state->frames[state->entered - 1].is_eager;
}

// An instruction's address, told apart by the calls that have led there.
static inline uint64_t state_context(const struct state *state, uint64_t address) {
  for (unsigned i = 0; i < state->entered; i++)
    address = mix(address, state->frames[i].call);
  return address;
}

static inline void state_forget(struct state *state, uint64_t holders) {
  state->known &= ~holders;
  state->followed &= ~holders;
}

static inline void state_set(struct state *state, unsigned holder, struct value value) {
  if (holder == STEP_NOTHING)
    return;
  state->values[holder] = value;
  state->known |= REGISTER_BIT(holder);
  state->followed &= ~REGISTER_BIT(holder);
  state->followed |= value.interest ? REGISTER_BIT(holder) : 0;
}

static inline struct value state_get(struct state *state, unsigned holder) {
  if (state->known & REGISTER_BIT(holder))
    return state->values[holder];
  struct value fresh = {.origin = mix(state_context(state, state->address), holder)};
  state_set(state, holder, fresh);
  return fresh;
}

struct value state_load(const struct state *state, const struct outlook *outlook,
                        struct value pointer, unsigned size);
// Without a value, it only forgets what was there.
void state_store(struct state *state, const struct value *pointer, unsigned size,
                 const struct value *value);
void state_note_source(struct state *state, const struct value *pointer, uint64_t source);
// The first cell with an address of code or of a table that lies at least `least` bytes into a
// local array, where an entry starts. Gives its distance in `least`.
const struct cell *state_find_entry(const struct state *state, const struct value *array,
                                    unsigned stride, unsigned *least);
// The words of the small structure at `pointer` in which addresses of code have been stored.
unsigned state_code_fields(const struct state *state, const struct value *pointer);
// Whether a word of that structure is the address of a table.
bool state_holds_table(const struct state *state, const struct value *pointer);
// Whether a word of that structure points to another that has such words.
bool state_has_indirect_code(const struct state *state, const struct value *pointer);

static inline bool state_leads_to_code(const struct state *state, struct value pointer) {
  return state_code_fields(state, &pointer) || state_has_indirect_code(state, &pointer);
}

// Whether an address of code, or a pointer that leads to one, may be an argument on the stack.
bool state_passes_code(const struct state *state, struct value stack_pointer);
// At a call. What has been stored so far is no argument of a later one.
void state_age_cells(struct state *state);
// A callee is given the small structure at `pointer`.
void state_lend(struct state *state, const struct value *pointer);

// The variable that points to the start of the object that `pointer` leads into, or zero.
uint64_t state_variable_holding(const struct state *state, const struct slots *slots,
                                const struct value *pointer);

// Forgets all that comes from an address.
void state_forget_origin(struct state *state, uint64_t address);
// Forgets all but addresses, and how unknown values relate: which point into the frame, say.
void state_keep_pointers(struct state *state, const struct slots *slots);
// Forgets what a callee has left below the stack pointer.
void state_drop_frame(struct state *state, const struct value *stack_pointer);

// The same for states that follow the same things, in memory and in those registers.
uint64_t state_signature(const struct state *state, register_set registers);
