// One walk through code. flow.c leads it along paths and through calls; effects.c takes the steps;
// runtimes.c knows what particular libraries and languages do.
#pragma once

#include "worker/evidence/flow.h"
#include "worker/evidence/state.h"

#define MOST_WAITING 128
#define VISIT_SLOTS 1024
#define MOST_VISITS 6 // To one place, with different things to follow.

struct visit {
  uint64_t address;
  uint64_t walk;
  uint32_t signatures[MOST_VISITS];
  uint32_t count;
};

#define MOST_GIFTS 8
#define RESULT FOLLOWED_ARGUMENTS

// What a function leaves for its caller.
struct gift {
  struct value value;
  uint8_t object; // The argument that points to where it is stored, or RESULT.
  uint8_t offset;
  bool is_stored; // Or else it is returned.
};

struct gifts {
  struct gift items[MOST_GIFTS];
  unsigned count;
};

// What a function does with the arguments that its caller follows.
struct summary {
  uint64_t function;
  uint64_t question; // The depth of the call, and each argument's interest and fields of code.
  VECTOR(struct use) uses;
  VECTOR(struct gift) gifts;
};

#define LONGEST_WRAPPER 256 // In bytes.

struct walk {
  struct flow *flow;
  struct input *input;
  const struct slots *slots; // Those of the image, whatever the outlook has.
  const struct step_hooks *hooks;
  struct outlook outlook;
  uint64_t number; // Tells its visits from those of earlier walks.
  unsigned depth;  // Of calls. Above zero, it summarizes a function.
  bool is_thorough;
  bool is_giver;      // It summarizes a function for the addresses that it forms too.
  bool awaits_lookup; // As in its start.
  unsigned budget;    // In instructions.
  struct state state;
  struct state waiting[MOST_WAITING]; // A ring, so that near places come first.
  size_t taken;
  size_t queued;
  struct visit visits[VISIT_SLOTS];
  struct uses uses;
  struct gifts gifts;
};

static inline struct value argument_at(struct walk *walk, unsigned number) {
  return state_get(&walk->state, walk->hooks->arguments[number]);
}

static inline struct value load_field(const struct walk *walk, struct value object,
                                      unsigned offset) {
  return state_load(&walk->state, &walk->outlook, field_of(object, offset), WORD);
}

// Has the present state walked from `address` later, unless a like one was.
void walk_later(struct walk *walk, uint64_t address);
// Notes the uses that a callee makes of the present arguments. Gives those, and what it leaves
// in `gifts`, which starts empty.
void call_function(struct walk *walk, const struct value *target, struct value *arguments,
                   struct gifts *gifts);
// What a callee leaves without having been passed anything. NULL if it is not worth asking.
const struct summary *summarize_giver(struct walk *walk, uint64_t function);

// runtimes.c. The first four act on a call.
// Returns whether the call is of that kind, and then it is done.
bool call_tls_descriptor(struct walk *walk, const struct value *target);
void call_runtime(struct walk *walk, const struct library_function *function, struct gifts *gifts);
void wrap_closure(struct walk *walk, uint64_t constructor);
void note_own_address(struct walk *walk, const struct value *target);
// Whether the object is a std::function whose closure holds an address of code.
bool wraps_code(const struct walk *walk, struct value object);
// The address in itself that a function returns, if that is all it does. Or zero.
uint64_t landmark_of(const struct input *input, const struct summary *summary);

// effects.c
void note_use(struct walk *walk, enum use_kind kind, struct value pointer, struct value extent,
              uint64_t size);
void note_doubtful_use(struct walk *walk, struct use use);
void note_assignment(struct walk *walk, const struct value *pointer, struct value value);
void take_step(struct walk *walk, const struct step *step, uint64_t next_address);
void copy_fields(struct walk *walk, struct value to, struct value from, struct value length);
void call_library(struct walk *walk, const struct library_function *function);

// gifts.c
// Whether the function is short, and may form or load an address of code or of a variable.
bool may_be_giver(const struct slots *slots, uint64_t function, unsigned depth);
// The variable whose address or content the value is, if it is not followed already. Or zero.
uint64_t variable_in(const struct input *input, const struct value *value);
// Makes cells of an argument's fields of code, so that those which a function spares are seen.
void seed_fields(struct walk *walk, struct value argument);
// At a way out of a function.
void collect_gifts(struct walk *walk);
// After a call. The gifts are in the caller's terms, and `objects` are the arguments.
void receive_gifts(struct walk *walk, const struct gifts *gifts, const struct value *objects,
                   uint64_t next_address);
