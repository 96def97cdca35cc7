// What is known on one path: the registers, and some words of memory that it has stored to.
#pragma once

#include "worker/evidence/values.h"
#include "worker/ir/steps.h"

#define HOLDERS 64 // The registers, and then cells of memory.

struct state {
  uint64_t address;  // Of the next instruction.
  uint64_t known;    // By holder.
  uint64_t followed; // Those of them whose values have an interest.
  struct value values[HOLDERS];
  uint64_t places[HOLDERS - STEP_REGISTERS]; // Of the cells.
  unsigned next_cell;
  unsigned doubt;   // The branches that it has passed. Each makes it likelier that it never runs.
  unsigned entered; // The calls that it has gone into.
  uint64_t first_call; // Where it made the outermost of them.
  bool has_comparison; // The flags are from comparing these.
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
};

void state_start(struct state *state, uint64_t address);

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
  struct value fresh = {.origin = state->address * HOLDERS + holder};
  state_set(state, holder, fresh);
  return fresh;
}

struct value state_load(const struct state *state, const struct outlook *outlook,
                        struct value pointer, unsigned size);
// Without a value, it only forgets what was there.
void state_store(struct state *state, const struct value *pointer, unsigned size,
                 const struct value *value);
// The words of the small structure at `pointer` in which addresses of code have been stored.
unsigned state_code_fields(const struct state *state, const struct value *pointer);
// Whether a word of that structure points to another that has such words.
bool state_has_indirect_code(const struct state *state, const struct value *pointer);

// The variable that points to the start of the object that `pointer` leads into, or zero.
uint64_t state_variable_holding(const struct state *state, const struct slots *slots,
                                const struct value *pointer);

// Forgets all that comes from an address.
void state_forget_origin(struct state *state, uint64_t address);
// A callee may overwrite the small structure at `pointer`.
void state_give_away(struct state *state, const struct value *pointer);

// The same for states that follow the same things.
uint64_t state_signature(const struct state *state);
