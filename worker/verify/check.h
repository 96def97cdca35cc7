// The check of one function's copy against its original.
//
// The address map claims that arriving at a place in the copy is the same as arriving at a place in
// the original. Each claim is checked one step deep: the copy does there what the original does,
// under the same unwind state and landing pad, and every way out leads to a place that stands for
// the original's successor. By induction, the two then run alike.
//
// Checks return false after reject(), and the first message is kept.
#pragma once

#include <inttypes.h>

#include "common/elf/relocated.h"
#include "common/model/address_map.h"
#include "common/model/verdict.h"
#include "common/unwind/exceptions.h"
#include "common/unwind/states.h"
#include "worker/verify/calls.h"

struct slot_definition {
  uint64_t slot;
  uint64_t address;
};

struct file_view {
  struct image image;
  struct frames frames;
  struct relocated relocated;
  struct digest digest;
};

#define REMEMBERED_EFFECTS_BITS 12

struct remembered_effects {
  uint64_t encoding; // Zero in a free slot.
  struct effects effects;
};

struct copy_start {
  uint64_t original;
  uint64_t copy;
};

struct verifier {
  struct arena arena;
  struct file_view input;
  struct file_view output;
  const struct verify_target *target;
  struct disassembler disassembler;
  struct address_map map;
  struct map_index *index;
  struct directory patch_directory;           // Of the map's.
  VECTOR(struct mapped_patch) patches;        // By function.
  VECTOR(struct slot_definition) definitions; // By slot. None unless calls may be bound.
  VECTOR(struct slot_definition) pointers;    // Likewise, of relative relocations, once needed.
  bool has_pointers;
  uint64_t new_start; // Everything that the input loads lies below.
  const struct section *counters;
  const struct section *index_code; // Of a loader's index of symbols.
  struct remembered_effects effects[1 << REMEMBERED_EFFECTS_BITS];
  VECTOR(struct copy_start) starts; // By original.
  struct directory start_directory;
};

// The unwind data of the original, or of one piece of the copy.
struct unwind_view {
  const struct fde *fde;
  struct unwind_table table;
  struct exception_table exceptions;
  // The row that was last looked up.
  uint64_t row_start;
  uint64_t row_size;
  const struct unwind_state *row_state;
};

struct check {
  struct verifier *verifier;
  const struct verify_target *target;
  struct arena *arena;
  const struct mapped_function *function;
  struct verify_failure failure;

  struct bytes old_code;
  struct unwind_view old_unwind;
  struct bytes new_code[CODE_PIECES];
  run_vector runs[CODE_PIECES];
  struct directory run_directories[CODE_PIECES];
  clone_vector clones;
  enum piece piece;            // The one at hand.
  const struct run *run;       // The one at hand, if any.
  uint64_t inlined_at;         // Of the places that are expected next.
  struct decoded inlined_call; // That of the run at hand, if it is inlined.
  struct unwind_view new_unwind;

  // The latest pair of each that was found to agree.
  const struct unwind_state *agreed_states[2];
  const struct call_site *agreed_sites[2];
  uint64_t pending_sum;        // The copy's addition that belongs to the latest table load.
  register_set jump_registers; // Of dispatches.
  register_set restored_registers;
};

// Says what is wrong at `address` of the output.
void note_failure(struct check *check, uint64_t address, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define reject(...) (note_failure(__VA_ARGS__), false)

// places.c: reading code, and what an address of the output stands for.

// KIND_INVALID where there are no bytes.
void decode_old_into(const struct check *check, uint64_t address, struct decoded *decoded);
void decode_new_into(const struct check *check, uint64_t address, struct decoded *decoded);
// Copying what was just decoded stalls the processor, so loops over instructions use the above.
static inline struct decoded decode_old(const struct check *check, uint64_t address) {
  struct decoded decoded;
  decode_old_into(check, address, &decoded);
  return decoded;
}
static inline struct decoded decode_new(const struct check *check, uint64_t address) {
  struct decoded decoded;
  decode_new_into(check, address, &decoded);
  return decoded;
}
struct meaning lift(const struct check *check, const struct decoded *decoded);
struct effects effects_of_decoded(const struct check *check, const struct decoded *decoded);
static inline uint64_t after(const struct decoded *decoded) {
  return decoded->is.address + decoded->is.size;
}
static inline bool is_inserted(const struct run *run) {
  return run_kind_infos[run->kind].is_inserted;
}
// NULL if there is none. That of another function is put in `room`.
const struct run *run_at(const struct check *check, uint64_t address, struct run *room);
// The one that an inserted run leads to.
const struct run *run_after_inserted(const struct check *check, const struct run *run,
                                     struct run *room);
// Whether the run is a barrier against speculation, which control must never reach.
bool is_barrier(const struct check *check, const struct run *run);
// The run at `address`, or past the inserted code there. NULL if that is old code, or a circle.
const struct run *first_run_that_acts(const struct check *check, uint64_t address,
                                      struct run *room);
// Going from `source` to `destination`, in the output, is as good as going to `expected`.
bool check_arrival(struct check *check, uint64_t source, uint64_t destination, uint64_t expected);
// The start of the copy is as good as that of the original, which all its callers rely on.
bool check_start(struct check *check);
// As check_arrival(), where `expected` is part of the call inlined at that address, or with zero of
// none.
bool check_arrival_in(struct check *check, uint64_t inlined_at, uint64_t source,
                      uint64_t destination, uint64_t expected);
// The same for an indirect branch, which may have to land on a marker.
bool check_landing(struct check *check, uint64_t inlined_at, uint64_t source, uint64_t destination,
                   uint64_t expected);
// The patch that overwrote the input's byte at `address`, or NULL.
const struct mapped_patch *patch_over(const struct check *check, uint64_t address);
// No patch spoils the old code at `destination`. Traps matter only if it `is_reached` for sure.
bool check_not_overwritten(struct check *check, uint64_t source, uint64_t destination,
                           bool is_reached);
// The same for a table's entry that may lie past its end. It may be real if it leads to an
// instruction.
bool check_possible_case(struct check *check, uint64_t source, uint64_t destination);
// The first place from `address` on where the original does more than move on.
uint64_t skip_idle_code(const struct check *check, uint64_t address);
// Rejects if the original is seen to read one of `registers`, from `address` on, before writing it.
bool check_dead(struct check *check, uint64_t source, register_set registers, uint64_t address);

// registers.c: whether every path of the original from `address` overwrites the register unread.
bool is_overwritten_unread(const struct check *check, uint64_t address, uint8_t number);
// On the way from `source` to `destination`, which stands for `expected`, a register
// gets the value that `original` would give it, or `expected` is proven not to need it.
bool check_restored(struct check *check, uint64_t source, uint64_t destination, uint64_t expected,
                    const struct meaning *original);

// copies.c
void check_function(struct check *check);
// If a barrier follows the return or indirect jump, it is at `address` too.
bool check_barrier(struct check *check, const struct decoded *original, uint64_t address);
// `copy` is `original` at another address, with the same target.
bool check_same_instruction(struct check *check, const struct decoded *original, uint64_t copy);

// unwinding.c
bool read_old_unwind(struct check *check);
bool read_new_unwind(struct check *check);
// At `address`, with `pushed` more bytes on the stack, the frame is described as at `original`.
bool check_unwind_state(struct check *check, uint64_t address, uint64_t original, int64_t pushed);
// The same for inserted code on its way to `original`, which may have the state of where it came
// from.
bool check_passing_state(struct check *check, uint64_t address, uint64_t original, int64_t pushed);
// An exception from the one is handled as one from the other.
bool check_call_site(struct check *check, const struct decoded *copy,
                     const struct decoded *original);

// sequences.c
bool check_sequence(struct check *check, const struct run *run);

// transfers.c: the runs that serve calls, and reloads.
bool check_call_run(struct check *check, const struct run *run);
// The register that the run takes back from where a guess has saved it, if it is such a reload.
// Only that guess may lead to it.
register_set reloaded_by(const struct check *check, const struct run *run);

// inlined.c
struct place {
  uint64_t inlined_at;
  uint64_t address;
};
bool same_place_through_calls(struct check *check, struct place actual, struct place expected);
// Makes it the run at hand, and holds it to the rules for inlined code. It may be NULL.
bool enter_run(struct check *check, const struct run *run);

// tables.c: every entry of the clone leads where the original table's does.
struct table_access {
  const struct mapped_clone *clone;
  struct meaning old_load;
  struct meaning new_load;
  uint64_t old_next; // The addresses after the loads, and what was inserted around them.
  uint64_t new_next;
  bool spoils_flags; // Guards came before the load.
};
bool check_table(struct check *check, const struct table_access *access);
// The first of the clones for the original load at `address`, or NULL.
const struct mapped_clone *clone_for_load(const struct check *check, uint64_t address);
// With equality, the dispatch does nothing but go to what `destination` stands for.
bool check_case(struct check *check, const struct mapped_clone *clone,
                const struct meaning *comparison, uint64_t destination);

// patches.c
bool check_patches(struct check *check);

// bindings.c. The second gives zero if `address` is no stub of a function that may be bound.
bool find_definitions_of_slots(struct verifier *verifier, struct error *error);
uint64_t definition_behind_stub(struct check *check, uint64_t address);
// The address in the input that a relative relocation puts in `slot`, or zero.
uint64_t relocated_pointer(struct verifier *verifier, uint64_t slot);

// index.c: the loader's index of symbols. `function` is then an empty one at SERVES_INDEX.
void check_index(struct check *check);
bool check_question_patch(struct check *check, const struct mapped_patch *patch);
bool check_search_patch(struct check *check, const struct mapped_patch *patch);
