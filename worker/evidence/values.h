// What the flow knows of the value in a register, and how values combine.
#pragma once

#include "worker/evidence/slots.h"

enum value_kind {
  VALUE_UNKNOWN, // `origin` only tells it from other values.
  VALUE_NUMBER,
  VALUE_PAGE,
  VALUE_ADDRESS,  // Of the image.
  VALUE_ARGUMENT, // Of the function that is being summarized. `origin` is its number.
  VALUE_LIBRARY,  // A struct library_function. `origin` is the slot that holds its address.
};

enum value_form {
  FORM_PLAIN,   // origin + offset
  FORM_CONTENT, // What is stored at origin + field, plus offset.
  FORM_SITE,    // The same, plus an address in that table: its entries are distances.
};

// Why a value is followed.
enum interest {
  INTEREST_NONE,
  INTEREST_CODE,  // It may be an address of code.
  INTEREST_TABLE, // It may be the address of such addresses.
};

enum {
  IS_MOVED = 1,       // A constant was added.
  IS_VARIED = 2,      // An unknown amount was added.
  IS_ROUNDED = 4,     // Bits were cleared, or an unknown amount was taken away.
  IS_DOUBTFUL = 8,    // It may be a mere number that equals an address.
  IS_DISTANCE = 16,   // Another address was taken from it, so it gives the end of a range.
  IS_SUBTRACTED = 32, // It was taken from an unknown value.
  IS_ANY_ENTRY = 64,  // It is the content of that field or of a later one.
  IS_MEMBER =
      128, // It was added to a loaded word, as a pointer to a virtual member is to a vtable.
};

#define FOLLOWED_FIELDS 8
#define MOST_FOREIGN_ENTRIES 4 // In a row, in a table of the image's functions.

struct value {
  uint64_t origin;
  int32_t offset;
  int32_t field;
  uint8_t kind : 4;
  uint8_t form : 4;
  uint8_t cleared; // So many low bits of an address of code were, which moves it back a little.
  uint8_t interest;
  uint8_t flags;
  uint8_t width;          // Of the load that gave it, if one did.
  bool has_stepped : 1;   // It was moved on by `stride`, as a loop over an array does.
  bool is_guessed : 1;    // It stands for one of several addresses, as an entry or a resolver does.
  bool is_unsure : 1;     // A callee may have overwritten it, or it may be of the next table.
  bool lacks_base : 1;    // The program has only its distance from the GOT so far.
  bool is_nested : 1;     // The content points to a record, and the value is the `member` of that.
  bool is_among_many : 1; // With that: the record is any of an array, whose `stride` it has.
  bool is_linked : 1; // The next entry is the same `field` of the record that this one points to.
  union {
    uint8_t code_fields; // Which of the words that an argument points to hold addresses of code.
    uint8_t member;      // In bytes.
  };
  uint8_t stride; // If set, what an index has added is a multiple of this.
};

static inline uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t mixed = (a ^ a >> 29) * 0x9e3779b97f4a7c15 + b;
  return (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9;
}

// The same for values that differ by a constant.
static inline uint64_t identity_of(const struct value *value) {
  uint64_t member = value->is_nested ? value->member + 1U : 0;
  return mix(value->origin, member << 40 | (uint64_t)(uint32_t)value->field << 8 |
                                (uint64_t)value->form << 4 | value->kind);
}

static inline uint64_t amount_of(const struct value *value) {
  return value->origin + (uint64_t)(int64_t)value->offset;
}

// The address whose content the value is.
static inline uint64_t loaded_from(const struct value *value) {
  return value->origin + (uint64_t)(int64_t)value->field;
}

static inline struct value field_of(struct value object, unsigned offset) {
  object.offset = (int32_t)((uint32_t)object.offset + offset);
  return object;
}

static inline bool is_plain(const struct value *value, enum value_kind kind) {
  return value->kind == kind && value->form == FORM_PLAIN;
}

static inline bool is_number(const struct value *value) {
  return is_plain(value, VALUE_NUMBER) && !(value->flags & IS_VARIED);
}

// Whether a value is followed as pointing at code, rather than computed from such a pointer.
static inline bool points_at_code(const struct value *value) {
  return value->interest == INTEREST_CODE && !(value->flags & (IS_ROUNDED | IS_SUBTRACTED));
}

// Portable code clears the lowest bit of any function's address, where 32-bit Arm marks Thumb code.
static inline bool is_aligned(const struct value *value) {
  return value->cleared > 1;
}

static inline bool is_table(const struct value *value) {
  return is_plain(value, VALUE_ADDRESS) && value->interest == INTEREST_TABLE;
}

static inline bool points_at_record(const struct value *value) {
  return value->kind == VALUE_ADDRESS && value->form == FORM_CONTENT &&
         value->interest == INTEREST_TABLE;
}

// The size of the entries that an index has led among, or zero if that is unknown.
static inline unsigned stride_of(const struct value *value) {
  return value->stride % WORD ? 0 : value->stride;
}

// The same, or else the least that it can be.
static inline unsigned least_stride_of(const struct value *value) {
  return (unsigned)max_u64(stride_of(value), WORD);
}

// The low half of a word. A number there is taken to be signed.
static inline struct value value_narrowed(struct value value) {
  return is_number(&value) ? (struct value){.origin = (uint64_t)(int64_t)(int32_t)amount_of(&value),
                                            .kind = VALUE_NUMBER,
                                            .flags = value.flags}
                           : value;
}

// What one walk through code makes of addresses.
struct outlook {
  const struct slots *slots;
  bool is_eager;      // Addresses are followed even if they come from no followed value.
  bool all_constants; // Any constant data may be a table.
};

enum interest interest_in(const struct outlook *outlook, uint64_t address);

// A constant of an instruction.
struct value value_of_constant(const struct outlook *outlook, uint64_t constant, bool is_relative);
// An address that an instruction gives by its distance from the GOT.
struct value value_from_got(const struct outlook *outlook, uint64_t address);
struct value value_moved(const struct outlook *outlook, struct value value, int64_t offset);
struct value value_sum(const struct outlook *outlook, struct value left, struct value right,
                       unsigned shift);
struct value value_difference(const struct outlook *outlook, struct value left, struct value right);
// Any operation that may round, and a bitwise and.
struct value value_masked(struct value left, struct value right);
struct value value_and(struct value left, struct value right);
bool is_entry_of(const struct value *entry, const struct value *table);
// The words of a table that hold addresses of code, from `pointer` on.
unsigned value_code_fields(const struct outlook *outlook, const struct value *pointer);
// Whether there is an address of code among the first words, and whether one of those points to
// such a record.
bool is_record(const struct slots *slots, uint64_t address);
bool lists_records(const struct slots *slots, uint64_t table);
// For a value that may be the content of any entry: the address of the one after `entry`, and that
// of the word which `entry` gives it. Both are zero if a pointer on the way is.
uint64_t next_entry(const struct slots *slots, const struct value *content, uint64_t entry);
uint64_t source_of(const struct slots *slots, const struct value *content, uint64_t entry);
// What a load gives if no store was seen.
struct value value_loaded(const struct outlook *outlook, struct value pointer, unsigned width);
