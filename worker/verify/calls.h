// What the verifier needs of an architecture that guesses and inlines. Each matcher reads a whole
// sequence from the start of `code`, and moves `code` past it.
#pragma once

#include "worker/verify/target.h"

struct new_code {
  struct bytes bytes;
  uint64_t address;
  register_set spoiled; // By the sequences that have been read.
};

// Control goes to `miss` unless what is tested equals `value`.
struct guess_test {
  uint64_t value;
  uint64_t miss;
  register_set borrowed; // The one, if any, that only a reload after a miss gives its value back.
};

struct call_matchers {
  register_set frame_registers; // What only a real call sets up.
  // The tally of where `transfer` goes, which touches only the two counters at `*counters`.
  bool (*match_tally)(struct new_code *code, const struct decoded *transfer, uint64_t *counters);
  // A test of where `transfer` goes.
  bool (*match_guess)(struct new_code *code, const struct decoded *transfer,
                      struct guess_test *test);
  // A test of what a slot of the GOT holds. NULL where a stub is one jump, which match_guess takes.
  bool (*match_slot_guess)(struct new_code *code, uint64_t *slot, struct guess_test *test);
  // As match_guess, with one more instruction before the branch, which has to overwrite the
  // register that the test has borrowed. May be NULL.
  bool (*match_early_guess)(struct new_code *code, const struct decoded *transfer,
                            struct decoded *setter, register_set *borrowed,
                            struct guess_test *test);
  // As match_guess, for a stub's jump, and with the red zone in use but for what `callee` starts by
  // overwriting. NULL where match_slot_guess is not.
  bool (*match_gate)(struct new_code *code, const struct decoded *jump, struct bytes callee,
                     struct guess_test *test);
  // What gives a borrowed register its value back. May be NULL.
  bool (*match_reload)(struct new_code *code, register_set *borrowed);
  bool (*is_plain_return)(const struct decoded *decoded);
  // Whether the indirect call goes where the indirect jump does.
  bool (*has_same_destination)(const struct decoded *jump, const struct decoded *call);
};
DECLARE_PARTS(call_matchers)
