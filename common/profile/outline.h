// The outline of a function: its flow graph, with hashes that do not depend on where the code lies.
// In a counts file it says what each counter counts. In any stored profile it lets counts be
// carried over to another build.
#pragma once

#include "common/base/bytes.h"
#include "common/base/numbers.h"
#include "common/base/vector.h"
#include "common/wire/tasks.h"

struct fingerprint {
  uint64_t exact; // Of all instructions, without their addresses of other things.
  uint32_t shape; // Of their operations alone, without registers and constants.
};

// The upper half of a block's hash covers only what a function's `shape` does.
#define BLOCK_SHAPE_SHIFT 16

struct outline_block {
  uint32_t offset; // From the function's start.
  uint32_t size;
  uint32_t last; // The offset of its last instruction, also from the function's start.
  uint32_t hash;
};

// The node that stands for all other code. Entries come from it and exits go to it.
#define OUTSIDE NO_INDEX

struct outline_edge {
  uint32_t from; // An index into `blocks`, or OUTSIDE.
  uint32_t to;
  uint64_t target; // For an exit: the original address that it goes to, or zero if unknown.
  // It takes the function's next counter. The other edges are derived by conservation of flow, so
  // they must form no cycle, directions aside and OUTSIDE included. Any that do are read as zero.
  bool counted;
};

struct outline {
  uint64_t address;
  uint32_t size;
  struct fingerprint fingerprint;
  VECTOR(struct outline_block) blocks; // By offset, not overlapping.
  VECTOR(struct outline_edge) edges;   // In any order; shortest when sorted by `from`.
};

// Appends the compact form, which is what `fragment.description` holds.
void outline_encode(const struct outline *outline, struct buffer *out);
// False if the bytes are not exactly one sound outline.
bool outline_decode(struct bytes encoded, struct arena *arena, struct outline *outline);
// Decodes only the address, size and fingerprint.
bool outline_peek(struct bytes encoded, struct outline *outline);

// The block that holds `address`, or NO_INDEX.
uint32_t outline_block_around(const struct outline *outline, uint64_t address);

// An outline as profiles keep it.
struct outlined_function {
  uint64_t address;
  uint32_t size;
  uint32_t name; // The hash of its symbol's name, or zero.
  struct bytes outline;
};
// By address.
typedef VECTOR(struct outlined_function) outlined_function_vector;

// The function that holds `address`, or NULL.
const struct outlined_function *outlined_function_around(const outlined_function_vector *functions,
                                                         uint64_t address);

// TASK_OUTLINE.
struct outline_range {
  uint64_t address;
  uint64_t size;
};

struct outline_request {
  struct image_name image;
  VECTOR(struct outline_range) functions;
  // If the image is an output: the original's code for each function in turn. Otherwise empty.
  struct bytes code;
};

struct outline_reply {
  // For each function that decodes: the length of its encoded outline as a ULEB128, then that.
  struct bytes outlines;
};

extern const struct record_type outline_request_type, outline_reply_type;
