// What the words of an image's data hold when it starts.
#pragma once

#include "worker/evidence/library.h"
#include "worker/ir/input.h"
#include "worker/ir/steps.h"

enum {
  WORD = sizeof(uint64_t),
};

struct slot {
  uint64_t address;
  uint64_t pointer; // Zero if it leads out of the image.
  const struct library_function *function;
  bool is_base; // The pointer is zero since it leads to the start of an image that is linked there.
  bool is_resolved; // The pointer leads to a resolver, whose result the slot will hold.
};

struct export {
  uint64_t name_hash;
  uint64_t address;
};

struct slots {
  struct input *input;
  VECTOR(struct slot) relocated; // By address.
  struct directory directory;
  address_vector resolvers;      // In order.
  VECTOR(struct export) exports; // Of functions, by hash. Empty unless the image calls dlsym.
  // If set, these stand in for what variables hold at the start. Of several, the one of this rank.
  const variable_use_vector *assignments;
  unsigned rank;
  uint64_t image_start;
  uint64_t image_end;
  uint64_t text_end; // Of the last executable segment. gold puts etext there, after constants.
  Elf64_Phdr thread_segment; // The first values of the thread-local variables. Zeros without any.
  bool threads_start_with_code;
  bool asks_for_enclosing; // It asks the unwinder which function a frame belongs to.
  bool walks_stack;        // It asks for the return addresses of all frames.
  bool handles_signals;    // By handlers that may be told where the signal struck.
  bool may_change_access;  // It imports mprotect or a way to it, or is static.
  bool is_glibc_loader;
};

// They last as long as the input.
void slots_read(struct input *input, struct slots *slots);

static inline bool is_in_image(const struct slots *slots, uint64_t address) {
  return address >= slots->image_start && address < slots->image_end;
}

static inline bool may_be_address(const struct slots *slots, uint64_t number) {
  return !slots->input->image.position_independent && number >= slots->image_start &&
         number <= slots->image_end;
}

// Whether a function, a section of code or the image starts there.
bool starts_code(const struct slots *slots, uint64_t address);
// The address that a step names. A loop that counts on before it accesses `start[i]` has the one
// of the element before the start.
uint64_t address_named_by(const struct slots *slots, const struct step *step);

// At a fixed load address, any word that could be a pointer is taken for one.
struct slot slot_at(const struct slots *slots, uint64_t address);
// The most values that are assigned to any one variable in the range.
size_t count_assignments(const struct slots *slots, uint64_t address, uint64_t size);
bool holds_code_pointer(const struct slots *slots, uint64_t address, uint64_t size);

// vtables.c. Whether the address is the start of a vtable, or of its functions.
bool is_vtable(const struct slots *slots, uint64_t address);

// The object that a variable points to has no address in the image, so one is made up for it.
#define OBJECTS ((uint64_t)1 << 62)
#define OBJECT_SPACE 8192

static inline uint64_t object_of(uint64_t variable) {
  return OBJECTS + variable * OBJECT_SPACE + WORD;
}

// Zero unless the address lies in such an object.
static inline uint64_t variable_of(uint64_t address) {
  return address & OBJECTS ? (address - OBJECTS) / OBJECT_SPACE : 0;
}

// A library's thread-local variables lie at a distance from the thread pointer that only the loader
// knows, so that is made up too. The slots that serve to find them point there.
#define THREAD_BLOCK ((uint64_t)THREAD_POINTER + ((uint64_t)1 << 32))
#define FIRST_THREAD_ADDRESS ((uint64_t)THREAD_POINTER - INT32_MAX)
#define THREAD_SPAN ((uint64_t)1 << 33)

static inline bool is_thread_address(uint64_t address) {
  return address - FIRST_THREAD_ADDRESS < THREAD_SPAN;
}

// Whether the address is that of such a slot.
bool is_thread_slot(const struct slots *slots, uint64_t address);
// Whether any thread-local variable is known to get an address of code.
bool threads_hold_code(const struct slots *slots);

// The function around the address, as far as it lies ahead. One that is not listed is taken to end
// at the first way out that no branch passes, or else just after `longest` bytes. Its size is zero
// outside the code and in the PLT.
struct region function_around(const struct input *input, uint64_t address, uint32_t longest);

// The slot that a call goes through. For a direct one, only the pointer is set.
struct slot slot_called(const struct slots *slots, const struct instruction *call);
// Where a call leads, directly or through a slot, when the image starts. Zero if that is unknown.
uint64_t callee_of(const struct slots *slots, const struct instruction *call);

// Whether a call through the slot is to dlsym, in an image that exports functions.
bool may_find_export(const struct slots *slots, const struct slot *called);
// The image's own function whose name is the string at `name`, or zero.
uint64_t export_named(const struct slots *slots, uint64_t name);

// The signed number of `size` bytes that the file has at an address, or zero.
int64_t number_at(const struct input *input, uint64_t address, unsigned size);

static inline bool is_variable(const struct input *input, uint64_t address) {
  return !image_is_constant(&input->image, address, 1);
}

// Lisps make all their data executable. Were that code, each use of a variable would seem a sign,
// and get a thorough walk. The start of such a section may still bound the functions after it.
static inline bool lies_in_code(const struct input *input, uint64_t address) {
  const struct code_range *range = input_code_at(input, address);
  return range && (!range->is_data || address == range->start);
}

// The end of a section's code counts too.
static inline bool is_code_address(const struct input *input, uint64_t address) {
  const struct code_range *before = input_code_at(input, address - 1);
  return before ? !before->is_data || address == before->end : lies_in_code(input, address);
}

// Whether the address is that of etext or _end.
static inline bool is_limit(const struct slots *slots, uint64_t address) {
  const struct code_range *range = input_code_at(slots->input, address - 1);
  return address == slots->image_end || address == slots->text_end ||
         (range && range->end == address &&
          (range == vector_last(&slots->input->code) || range[1].is_data));
}
