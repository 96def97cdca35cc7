// What the whole image says about each function: where it is, and who refers to it.
// A survey lists the functions and the references from tables; scans add those from code and data.
#pragma once

#include "common/base/vector.h"
#include "common/model/loader_search.h"
#include "common/model/skip.h"
#include "common/wire/tasks.h"

// A range of code with one FDE, or one symbol. It may be only a part of a source function.
struct region {
  uint64_t address;
  uint32_t size;
  uint32_t skip; // An enum skip_reason.
};
typedef VECTOR(struct region) region_vector;

// The index of the region that holds `address`, or NO_INDEX.
uint32_t region_at(const region_vector *regions, uint64_t address);

enum reference_kind {
  REFERENCE_CALL,      // A direct call. One is kept for each target.
  REFERENCE_TAIL_CALL, // A jump to a region's start. Likewise, but a thunk's has its source.
  REFERENCE_JUMP,      // A direct jump or branch to anywhere else.
  REFERENCE_TABLE,     // What looks like an entry of another region's jump table.
  REFERENCE_ADDRESS,   // An instruction forms the address from its own.
  REFERENCE_POINTER,   // A relocation; `source` is the slot that it fills.
  REFERENCE_EXPORT,    // A dynamic symbol of a function.
  REFERENCE_SYMBOL,    // A static one.
  REFERENCE_FIXED,     // Any other use of the address, or a number that equals it.
  REFERENCE_READ,      // An instruction reads or writes these bytes.
  REFERENCE_POSSIBLE,  // Undecoded bytes that would refer here if they were an instruction.
  REFERENCE_DERIVED,   // Code may work out this start of a region, from a distance or from a call.
  REFERENCE_PROBE,     // A tracer may patch the nop here.
  REFERENCE_SCRATCH,   // The region reads scratch that it got, or that the call at `source` left.
  REFERENCE_SCRATCH_RESULT, // Scratch is read after a call to here, which perhaps does not return.
  REFERENCE_EXTENT, // glibc's loader takes this address, or page, for the end of its image or code.
  REFERENCE_FRONT,  // A use of the ELF header, note, table or .dynamic that starts here.
  // The program may find .dynamic, which starts here, without naming it. A source is the number of
  // the dynamic symbol by which it may.
  REFERENCE_SOUGHT,
  REFERENCE_CLEARED, // A call of that symbol was found, and does not lead there.
};

// A reference into code, except a branch within one region, or else one of the last three kinds.
struct reference {
  uint64_t target;
  uint64_t source;
  uint64_t kind;
};
typedef VECTOR(struct reference) reference_vector;

// Bytes that the program reads, writes or locates at run time. The functions among them are
// skipped. SKIP_MAY_BE_PATCHED holds only for those whose addresses the program can get.
struct finding {
  uint64_t start;
  uint64_t end;
  uint64_t skip; // An enum skip_reason. SKIP_NONE for constant data or a stub that is written.
};
typedef VECTOR(struct finding) finding_vector;

// In place of a reason: the bytes start a signal handler that sets the program counter.
#define DIVERTS_SIGNALS SKIP_REASON_COUNT

// Code that stores an address of code in a variable, or names variables that it may read.
struct variable_use {
  uint64_t address;
  uint64_t stored; // Zero if it only names them.
  uint32_t size;
  uint32_t region;
};
typedef VECTOR(struct variable_use) variable_use_vector;

struct survey_request {
  struct image_name image;
};

struct survey_reply {
  const char *refusal;   // If set, why the image must not be touched. Nothing else is then.
  uint32_t refusal_code; // With it, an enum reason_code.
  region_vector regions; // By address.
  reference_vector references;
  finding_vector findings;
  struct loader_search loader_search;
};

// Covers a run of the survey's regions and the code between them. The first region brings the
// image's plain data with it, which is thus searched while other workers scan code.
struct scan_request {
  struct image_name image;
  uint32_t first;
  uint32_t count;
  bool blind; // Decode nothing, and only note possible references.
  // If there are any, the reply is instead every direct call or jump to one of these, which rise.
  address_vector callees;
  // If there are any, the reply is instead what these regions do with the values of `assignments`.
  index_vector readers;
  variable_use_vector assignments; // By address, and then by value.
};

struct scan_reply {
  reference_vector references;
  variable_use_vector variables;
  finding_vector findings;
};

extern const struct record_type survey_request_type, survey_reply_type;
extern const struct record_type scan_request_type, scan_reply_type;
