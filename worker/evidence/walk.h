// One walk through code. flow.c leads it along paths, and calls.c through calls; effects.c takes
// the steps; runtimes.c knows what particular libraries and languages do.
#pragma once

#include "worker/evidence/flow.h"
#include "worker/evidence/state.h"

#define MOST_WAITING 128
#define VISIT_SLOTS 1024
#define MOST_VISITS 8 // To one place, with different things to follow.

struct visit {
  uint64_t address;
  uint64_t walk;
  uint32_t signatures[MOST_VISITS];
  uint32_t count;
};

#define MOST_GIFTS MOST_RESULTS
#define RESULT FOLLOWED_ARGUMENTS

// Where a summarized function is to put a large result, if no argument says that.
#define RESULT_SPACE ((struct value){.origin = mix(1, 1)})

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
  struct giver giver;
};

// In bytes.
#define LONGEST_WRAPPER 256
#define LONGEST_FRAGMENT 128

#define DEEPEST_CALL 7

struct callee {
  uint64_t function;
  register_set written; // Of the scratch registers. Zero until it is needed.
  bool may_return;
  bool is_fragment; // It may take values in any register.
  bool is_straight; // A fragment that may leave values in any, too.
};

// How far a function has been read for its starts.
struct prelude {
  uint64_t entry;
  struct state state;
  struct state branched; // At the last branch.
};

// Whether a function comes to mprotect, through fewer than so many levels of further calls.
struct known_wrapper {
  uint64_t function;
  uint8_t levels;
  bool changes_access;
};

struct flow {
  struct input *input;
  const struct slots *slots;
  struct walk *walks[DEEPEST_CALL + 1];
  uint64_t walk_count;
  struct prelude prelude;
  struct callee callees[1 << MEMO_BITS];
  struct giver givers[1 << MEMO_BITS];
  const struct summary *summaries[1 << MEMO_BITS];
  struct known_wrapper wrappers[1 << MEMO_BITS];
};

struct patching;

struct walk {
  struct flow *flow;
  struct input *input;
  const struct slots *slots; // Those of the image, whatever the outlook has.
  const struct step_hooks *hooks;
  struct outlook outlook;
  uint64_t number; // Tells its visits from those of earlier walks.
  unsigned depth;  // Of calls. Above zero, it summarizes a function.
  bool is_thorough;
  bool is_giver;          // It summarizes a function for the addresses that it forms too.
  bool awaits_lookup;     // As in its start.
  unsigned budget;        // In instructions.
  unsigned helper_budget; // For those of callees.
  unsigned giver_budget;  // For those of callees that are to hand out an address.
  struct state state;
  struct state waiting[MOST_WAITING]; // A ring, so that near places come first.
  size_t taken;
  size_t queued;
  struct visit visits[VISIT_SLOTS];
  struct uses uses;
  struct gifts gifts;
  struct giver giver;
  struct patching *patching; // Set in a walk of patchers.c.
};

static inline struct value argument_at(struct walk *walk, unsigned number) {
  return state_get(&walk->state, walk->hooks->arguments[number]);
}

static inline struct value load_field(const struct walk *walk, struct value object,
                                      unsigned offset) {
  return state_load(&walk->state, &walk->outlook, field_of(object, offset), WORD);
}

// flow.c. There is one walk for each depth.
struct walk *walk_start(struct flow *flow, unsigned depth, uint64_t address, unsigned budget);
void walk_run(struct walk *walk);
// Notes a visit with the present state, unless a like one was made.
bool walk_is_new_at(struct walk *walk, uint64_t address);
// Has the present state walked from `address` later, unless a like one was.
void walk_later(struct walk *walk, uint64_t address);
// The same for a path that stands in for others, which get a few turns to come there first. Returns
// zero, or else the address if the path has to go on now.
uint64_t walk_after_others(struct walk *walk, uint64_t address);
// Does all that the next instruction does but pass control. False outside the code.
bool take_steps(struct walk *walk, struct instruction *instruction);

// lead_in.c. They bring a new walk to its lead-in, and from there to its start.
void read_prelude(struct walk *walk, const struct start *start);
void lead_to(struct walk *walk, uint64_t address);

// patchers.c, for its own walks. The first may mark the result of a calculation.
void note_patcher_step(struct walk *walk, const struct step *step, struct value *result);
void note_patcher_write(struct walk *walk, const struct value *pointer);
void note_access_change(struct walk *walk, struct value pages, struct value access);
// Tells paths apart that may ask for different access.
uint64_t patcher_signature(const struct state *state);

// protectors.c. Whether such a walk is to go into a callee.
bool may_help_patcher(struct walk *walk, uint64_t function);

// callees.c. The first result lasts until the next question.
const struct callee *callee_at(struct flow *flow, uint64_t function);
register_set scratch_registers(const struct input *input);
// Those of them that a call of the function may change.
register_set written_by(struct flow *flow, uint64_t function);
// The registers in which it may leave something for its caller.
register_set outputs_of(struct flow *flow, uint64_t function);

// calls.c. The first two return where the path goes on, or zero.
uint64_t take_call(struct walk *walk, const struct instruction *call);
uint64_t take_return(struct walk *walk);
// Has a second path go into a callee.
void enter_aside(struct walk *walk, uint64_t function, uint64_t resumption, bool is_eager);
void push_frame(struct walk *walk, uint64_t function, uint64_t resumption, bool is_eager);
// Returns the frame's resumption.
uint64_t pop_frame(struct walk *walk);
// Does to the registers what the call does, and nothing else.
void pass_over_call(struct walk *walk, const struct instruction *call);

// summaries.c
// For a call with the present arguments. NULL if nothing is passed or asked, or the call lies too
// deep.
const struct summary *summary_for(struct walk *walk, uint64_t function, bool is_giver);
// Notes the uses that a callee makes of the present arguments. Gives those, and what it leaves
// in `gifts`, which starts empty.
void apply_summary(struct walk *walk, const struct summary *summary, struct value *arguments,
                   struct gifts *gifts);
// Whether the addresses that a callee forms are to be followed.
bool asks_for_giver(struct walk *walk, const struct value *target);
// What a callee leaves without having been passed anything. NULL if it is not worth asking.
const struct summary *summarize_giver(struct walk *walk, uint64_t function);
// The argument, and the addresses of code in its fields, go to a function that is not known.
void note_unseen(struct walk *walk, struct value argument);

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

// arrays.c. The first four give the result of a step, with its stride.
struct value multiplied(struct walk *walk, const struct step *step);
struct value subtracted(struct walk *walk, const struct step *step);
struct value add_index(struct walk *walk, const struct step *step, struct value base,
                       struct value index);
struct value stepped(struct walk *walk, const struct step *step, struct value sum);
// At a branch backwards. Pointers that have stepped on then lead to any entry.
void go_round_loop(struct state *state);
// What a load may give, from `distance` bytes into the array on. Moves that to the next entry.
struct value any_entry(struct walk *walk, struct value pointer, unsigned size, unsigned *distance);
struct value load_entry(struct walk *walk, struct value pointer, unsigned size);

// gifts.c
// Whether the function is short, and may form or load an address of code or of a variable.
bool may_be_giver(const struct slots *slots, uint64_t function, unsigned depth);
// The variable whose address or content the value is, if it is not followed already. Or zero.
uint64_t variable_in(const struct input *input, const struct value *value);
// At a way out of a function.
void collect_gifts(struct walk *walk);
// After a call. The gifts are in the caller's terms, and `objects` are the arguments.
void receive_gifts(struct walk *walk, const struct gifts *gifts, const struct value *objects,
                   uint64_t next_address);
