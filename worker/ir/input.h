// An image as a worker holds it between tasks. Views that not every task needs are made on demand.
#pragma once

#include "common/elf/relocated.h"
#include "common/elf/symbols.h"
#include "common/model/survey.h"
#include "common/unwind/frames.h"
#include "worker/ir/disassembler.h"
#include "worker/ir/instruction.h"

struct code_range {
  uint64_t start;
  uint64_t end;
  const uint8_t *bytes;
  bool is_plt;
  bool is_data; // It is writable, and input_find_regions() has found no function in it.
};

// Answers that are dear to work out and often asked for are kept in tables of this many slots.
#define MEMO_BITS 14

static inline size_t memo_slot(uint64_t key) {
  return key * 0x9e3779b97f4a7c15 >> (64 - MEMO_BITS);
}

struct known_effects {
  uint64_t encoding; // Zero in a free slot.
  struct effects effects;
};

struct known_registers {
  uint64_t address; // Zero in a free slot.
  register_set registers;
};

// Registers that a function and its callees are known to keep, or to change.
struct register_fates {
  register_set kept;
  register_set changed;
};

struct known_return {
  uint64_t address; // Of a callee. Zero in a free slot.
  bool is_used;
  bool is_handed_back;
};

// A slot of the GOT for a function that the image itself defines.
struct binding {
  uint64_t slot;
  uint64_t definition;
  bool is_firm; // It is not meant to be interposed.
};

struct own_stub {
  uint64_t definition;
  uint64_t address;
};

struct code_pointer {
  uint64_t slot;
  uint64_t target;
};

// A slot of the GOT for a function that can give the image its own program headers.
struct header_source {
  uint64_t slot;
  uint32_t symbol;
  uint8_t way; // As worker/survey/own_relocations.c numbers them.
  bool is_for_plt;
};

// Whether the range of code that was last asked about works out the address of the GOT.
struct known_got_use {
  uint64_t start;
  uint64_t end;
  bool forms_got;
};

struct input {
  struct arena arena;
  struct image_name name;
  struct image image;
  const struct target *target; // NULL for an unsupported architecture.
  struct disassembler disassembler;
  VECTOR(struct code_range) code; // The executable sections, by address.
  uint64_t code_start;
  uint64_t code_span;            // From there to the end of all code.
  const struct code_range *text; // The largest of `code`. Asking it first spares most searches.
  uint64_t front_start;
  uint64_t front_span; // From there to the end of the last note or loader's table.
  uint64_t unwind_start;
  uint64_t unwind_span; // The same for .eh_frame and .eh_frame_hdr.
  uint64_t dynamic_address;
  uint64_t dynamic_size;
  uint64_t header_address; // Of the ELF header, if that is fixed. Otherwise zero.
  uint64_t header_slot;    // The word of the GOT that holds it, or zero.
  struct relocated relocated;
  struct frames frames;
  bool has_other_frames; // Tables beside .eh_frame describe its frames too.
  region_vector regions;
  struct directory region_directory;
  bool has_regions;
  VECTOR(struct binding) bindings; // By slot.
  bool has_bindings;
  VECTOR(struct own_stub) own_stubs; // By definition, and then by address.
  bool has_own_stubs;
  VECTOR(struct code_pointer) code_pointers; // By slot.
  bool has_code_pointers;
  VECTOR(struct header_source) header_sources; // By slot.
  bool has_header_sources;
  bool *has_known_personality; // By CIE. NULL until it is asked for.
  bool has_return_takers;      // Some function reads its return address.
  bool knows_return_takers;
  finding_vector left_alone;
  struct evidence *evidence; // What worker/evidence keeps between scans.
  struct known_effects *known_effects;
  struct known_registers *known_liveness; // Those that are live at an address.
  struct known_registers *known_callees;  // Those that a callee changes on its short paths.
  struct register_fates *register_fates;  // By region.
  struct known_return *known_returns;
  struct known_got_use known_got_use;
};

// Fails if the file is not the one that `name` describes.
bool input_open(const struct image_name *name, struct input *input, struct error *error);
void input_close(struct input *input);

// Reads `frames` and lists `regions`, once.
bool input_find_regions(struct input *input, struct error *error);

// As region_at(), but quicker.
static inline uint32_t input_region_at(const struct input *input, uint64_t address) {
  size_t after = directory_lower_bound(&input->region_directory, &input->regions, address + 1);
  const struct region *region = after ? &input->regions.items[after - 1] : NULL;
  return region && address - region->address < region->size ? (uint32_t)after - 1 : NO_INDEX;
}

// The region itself, or NULL.
static inline const struct region *input_region_around(const struct input *input,
                                                       uint64_t address) {
  uint32_t index = input_region_at(input, address);
  return index == NO_INDEX ? NULL : &input->regions.items[index];
}

static inline bool input_starts_region(const struct input *input, uint64_t address) {
  const struct region *region = input_region_around(input, address);
  return region && region->address == address;
}

// The executable section that holds `address`, or NULL.
static inline const struct code_range *input_code_at(const struct input *input, uint64_t address) {
  if (address - input->code_start >= input->code_span)
    return NULL;
  if (address >= input->text->start && address < input->text->end)
    return input->text;
  const struct code_range *range =
      &input->code.items[vector_lower_bound(&input->code, address + 1) - 1];
  return address < range->end ? range : NULL;
}
// From `address` to the end of its executable section.
struct bytes input_code_from(const struct input *input, uint64_t address);
// The same, with its first instruction decoded. Outside the code, that is KIND_INVALID.
struct bytes input_decode(const struct input *input, uint64_t address,
                          struct instruction *instruction);

static inline bool input_is_in_plt(const struct input *input, uint64_t address) {
  const struct code_range *range = input_code_at(input, address);
  return range && range->is_plt;
}

// A function that is left alone may be so because the program patches it. What its code does with
// a register then says nothing of the code that will run.
void input_set_left_alone(struct input *input, const finding_vector *ranges);
static inline bool input_may_be_replaced(const struct input *input, uint64_t address) {
  const struct finding *range = vector_floor(&input->left_alone, address);
  return range && address < range->end;
}

// Whether a direct jump to `address` stands for one through a register, as with retpolines.
bool input_is_jump_thunk(const struct input *input, uint64_t address);

// Whether the instruction starts a hardened form of a return.
bool input_is_return_thunk(struct input *input, const struct instruction *first);

// The register that the thunk at `address` passes control to, as steps name it, or STEP_NOTHING.
unsigned input_register_behind(struct input *input, uint64_t address);

// The slot of the GOT that the PLT stub at `address` leads through, of whatever kind. Or zero.
uint64_t input_slot_behind(struct input *input, uint64_t address);

// The address in the image's own code that the loader always puts in `slot`, or zero.
uint64_t input_code_pointer_at(struct input *input, uint64_t slot);

// Whether its exceptions go to a routine that is not known to treat a copy as it does the original.
bool input_has_unknown_personality(struct input *input, const struct fde *fde);

// That of the slot through which the PLT stub at `address` jumps, if a copy may pass the stub over.
// Else NULL.
const struct binding *input_binding_behind(struct input *input, uint64_t address);

// The image's own function that the PLT stub at `address` leads to unless it is interposed. Any
// other address is its own answer.
uint64_t input_function_behind(struct input *input, uint64_t address);

// The image's own function that the slot leads to, unless it is interposed or overwritten. Or zero.
uint64_t input_function_in_slot(struct input *input, uint64_t slot);

// Where a call or a jump leads, directly or through such a slot. Zero if that is unknown.
uint64_t input_destination_of(struct input *input, const struct instruction *transfer);

static inline bool input_is_in_dynamic(const struct input *input, uint64_t address) {
  return address - input->dynamic_address < input->dynamic_size;
}

// False for an address that is surely in no section of the front (common/elf/front.h), and in no
// unwind table.
static inline bool input_is_near_front(const struct input *input, uint64_t address) {
  return address - input->front_start < input->front_span ||
         address - input->unwind_start < input->unwind_span;
}

static inline bool input_is_relocated(struct input *input, uint64_t address, uint64_t size) {
  return is_relocated(&input->relocated, &input->image, address, size, &input->arena);
}

// The effects of the instruction that starts `code`.
struct effects input_effects(struct input *input, struct bytes code,
                             const struct instruction *instruction);
// The same without a copy, which would stall the processor.
void input_find_effects(struct input *input, struct bytes code,
                        const struct instruction *instruction, struct effects *effects);
