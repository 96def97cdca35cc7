// Follows addresses of code forward through registers, stack slots and calls, to see how they are
// used. It walks path by path, and gives up after so many instructions, so it may miss a use.
// What it finds depends only on the image and on where it starts.
#pragma once

#include "worker/evidence/values.h"

enum use_kind {
  USED_TO_READ,
  USED_TO_WRITE,
  USED_TO_PROTECT,
  USED_AS_BOUND,  // In an ordered comparison with an unknown value.
  USED_TO_MATCH,  // In a comparison for equality with one.
  USED_TO_ENTER,  // Called or jumped to, after an offset was added.
  USED_TO_HANDLE, // It is installed as a signal handler.
  USED_TO_ASSIGN, // It is stored in the variable that is the extent.
  USED_UNSEEN,    // Passed to a function that was chosen before the walk began.
};

struct use {
  struct value pointer;
  struct value extent; // A number of elements, or the other end of the range, if either is known.
  uint64_t place;      // Of the instruction or call, in the function where the walk started.
  uint32_t size;       // Of an element.
  uint8_t kind;
  bool is_by_words;  // As the fields of structures are accessed.
  bool needs_length; // Without one, the register was more likely left over than an argument.
  bool has_length;   // The extent is a number of bytes, so a mere address there means nothing.
  bool is_remote;    // It was reached through a callee's insides, or by a value that is unsure.
  uint16_t doubt;    // As in a state, and with that of the callees.
};

// Of a path. Real uses lie near where their address is formed, and far ones are mostly on paths
// that cannot run, such as those for another tag of a union.
#define MOST_DOUBT 12

#define MOST_USES 256
#define NO_EXTENT ((struct value){0})

struct uses {
  struct use items[MOST_USES];
  size_t count;
};

struct flow;

// It lasts as long as the input, and remembers what functions do with their arguments.
struct flow *flow_create(const struct slots *slots);

// What a function gives its caller without having been passed it.
struct giver {
  uint64_t function;
  uint64_t variable;   // If set, it returns the address or the content of this.
  uint64_t landmark;   // If set, it only returns this address, which lies in itself.
  uint32_t size;       // Of what may be read there.
  bool hands_out_code; // It returns an address of code or of a table, or stores one of code.
};

struct giver giver_at(struct flow *flow, uint64_t function);

#define MOST_RESULTS 16

// The addresses of code that a function may return.
struct results {
  uint64_t items[MOST_RESULTS];
  unsigned count;
};

struct results results_of(struct flow *flow, uint64_t function);

// Where a walk starts. The instructions from `lead_in` on may have set a length or a pointer.
struct start {
  uint64_t entry; // Of the function.
  uint64_t lead_in;
  uint64_t address;
  struct outlook outlook;
  bool awaits_lookup; // It starts where dlsym is fetched, and goes on while it follows nothing.
};

enum effort {
  // These follow the one address that the instruction at the start forms or loads. That takes
  // little time, but the extents are incomplete.
  EFFORT_LEAST, // For one of many: its function more likely fills a table than does anything else.
  EFFORT_USUAL,
  EFFORT_THOROUGH, // This follows all addresses that are formed from the lead-in on.
};

// The result lasts until the next walk.
const struct uses *find_uses(struct flow *flow, struct start start, enum effort effort);

struct scanned_region;

// protectors.c. It tells from a function's direct calls whether the next question is worth asking.
bool may_patch_code(struct flow *flow, const struct scanned_region *scanned);
// patchers.c. Whether a function makes code writable, wherever it has the address from.
bool patches_code(struct flow *flow, uint64_t function);
