// A fragment is one rewritten function before it has an address: all that linking needs of it.
// It depends only on the image, the function's task and the recipe.
#pragma once

#include "common/model/counts.h"
#include "common/model/recipe.h"
#include "common/model/survey.h"

enum piece {
  PIECE_HOT, // Starts with the function's entry, or with a gate before that.
  PIECE_COLD,
  PIECE_TABLES,
  PIECE_EXCEPTIONS,
  PIECE_COUNTERS, // Has a size, but no bytes.
  PIECE_COUNT,
};
#define CODE_PIECES (PIECE_COLD + 1)

// What a fix-up's target counts from. Below PIECE_COUNT, it is that piece of the same fragment.
enum {
  BASE_ORIGINAL = PIECE_COUNT, // An address of the input, which keeps its meaning.
  BASE_CODE, // A jump target in the input: the copy's entry for it if there is one, else itself.
};

// How the final value V (target plus addend) is stored in the field at address P.
enum fixup_kind {
  FIXUP_RELATIVE_32,     // V - P
  FIXUP_SIGNED_32,       // V
  FIXUP_ABSOLUTE_64,     // V
  FIXUP_FIRST_OF_TARGET, // This and the following kinds are an architecture's own.
};

struct fixup {
  int64_t addend; // Applied after `target` is resolved.
  uint64_t target;
  uint32_t offset;
  uint8_t piece;
  uint8_t kind;
  uint8_t base;
  uint8_t flags; // An architecture's own.
};
typedef VECTOR(struct fixup) fixup_vector;

// Longer than any architecture's patch of one entry or instruction.
#define LONGEST_PATCH 32

// A place where control may enter the copy instead of the original.
struct entry {
  uint64_t address;
  uint32_t offset;
  uint16_t piece;
  uint16_t room; // How many bytes of the original a jump to the copy may overwrite, if any.
};

// The FDE of a code piece. It shares the CIE of the original.
struct piece_unwind {
  struct bytes program;
  uint32_t exception_table; // An offset into PIECE_EXCEPTIONS, or NO_INDEX.
};

// Calls and jumps to another function that ran.
struct call_weight {
  uint64_t target;
  uint64_t count;
  uint64_t offset; // Of the call in the hot piece.
};

// A direct call or jump of the original that may be aimed at the copy of its target.
struct old_call {
  uint64_t source;
  uint64_t target;
};

// What inlining a function would bring.
struct inlining_offer {
  uint32_t cost; // The bytes that it adds to its caller's working set.
  uint32_t gain; // FULL_GAIN if it saves the whole call and return. Zero if it cannot be inlined.
};
#define FULL_GAIN 256

// `price` is the calls that each byte must save.
static inline bool is_worth_inlining(struct inlining_offer offer, uint64_t calls, uint64_t price) {
  return calls && offer.gain &&
         scale_saturating(calls, offer.gain, FULL_GAIN) / offer.cost >= price;
}

// Estimates from the profile, for the report. `before` and `after` are of the same run.
struct fragment_figures {
  uint64_t entries;
  uint64_t instructions;
  uint64_t taken_branches_before;
  uint64_t taken_branches_after;
  uint64_t indirect_jumps; // Executions of jumps that may stay in the function.
  uint64_t cloned_jumps;   // Those of them that arrive in the copy.
  uint64_t inlined_calls;
  uint64_t executed_bytes;
};

struct fragment {
  uint64_t address;
  uint32_t size;
  enum skip_reason skip; // If set, nothing below is.
  uint32_t alignment;    // Of the hot piece.
  uint32_t counter_count;
  struct bytes pieces[PIECE_COUNTERS];
  fixup_vector fixups;
  VECTOR(struct entry) entries; // By address.
  bool needs_original; // For all that the function alone shows, its old code may still run.
  VECTOR(struct old_call) old_calls; // Only if so.
  bool has_unwind;
  struct piece_unwind unwind[CODE_PIECES];
  struct bytes frame_notes[CODE_PIECES]; // Empty if .eh_frame is all that describes the function.
  struct bytes runs[CODE_PIECES];        // For the address map.
  struct bytes clones;                   // Likewise.
  struct bytes description;              // Of the counters, for the counts file.
  struct bytes tally_sites;              // Likewise.
  VECTOR(struct call_weight) calls;
  VECTOR(struct call_weight) inlined; // The calls that it no longer makes.
  struct inlining_offer offer;
  struct fragment_figures figures;
};
typedef VECTOR(struct fragment) fragment_vector;

struct function_task {
  struct region region;
  uint32_t gap;                // Bytes from its end to the next region.
  reference_vector references; // Into the region and the gap, by target.
  finding_vector written;      // The constant data and stubs that are written, in ranges apart.
  struct counts counts;
  VECTOR(struct function_task)
  callees;              // That may be inlined, by address. They have none themselves.
  uint64_t price;       // The calls that each inlined byte must save.
  bool passes_scratch;  // The flags or a veneer's register may cross a call to it or in it.
  bool diverts_signals; // A handler of the image sets the program counter at which to go on.
};

struct rewrite_request {
  struct image_name image;
  struct recipe recipe;
  VECTOR(struct function_task) functions;
  finding_vector left_alone; // The image's skipped functions, in ranges apart.
};

// Workers pack it with record_start_list(), so it can have no other field.
struct rewrite_reply {
  fragment_vector fragments; // One for each task.
};

extern const struct record_type fragment_type, function_task_type, rewrite_request_type,
    rewrite_reply_type;
