// The messages of TASK_DEBUG, which makes a linked output's debug data cover the copies.
//
// One task does it all, on several threads if there is much. It changes no file that exists, since
// a worker that was given up for lost may still be running. The coordinator puts the result in
// place.
#pragma once

#include "common/elf/image.h"
#include "common/model/fragment.h"

struct function_frames {
  uint64_t address;
  struct bytes hot_notes; // As in its fragment.
  struct bytes cold_notes;
};
typedef VECTOR(struct function_frames) function_frames_vector;

// A function whose DWARF is such that calls which are inlined into it can be described.
struct described_function {
  uint64_t start;
  uint64_t end;
  uint64_t entry; // Its offset in .debug_info.
  uint64_t unit;  // Likewise.
  bool is_cplusplus;
  bool has_namesakes;  // A static variable of its unit shares its name with another variable.
  bool may_be_inlined; // Every breakpoint on it would also reach its inlined instances.
};
typedef VECTOR(struct described_function) described_vector;

struct debug_request {
  struct image_name image;
  bool only_peeks;            // It asks for `detail` alone, and the rest is unset.
  address_vector functions;   // If any, it asks only which of them are `described`. Sorted.
  struct image_name output;   // By address_map_digest().
  struct image_name separate; // The input's debug file, by debug_file_identity(). No path if none.
  struct image_name shared;   // Likewise the file that dwz has moved parts of the DWARF to.
  const char *folder;         // For new files. If NULL or closed to the worker, it sends the bytes.
  uint32_t threads;           // At most. Zero means one.
  const char *trouble;        // Why the DWARF cannot be updated, if that is known already.
  const char *link_name;      // Of the output's debug file.
  bool lacks_names;           // The output needs MiniDebugInfo, although the input has none.
  bool describes_inlining;    // The recipe keeps breakpoints.
  function_frames_vector frames; // By address. Empty if there can be no .debug_frame.
};

// An ELF file from `start` on, and its new header. What lies between the two is not included.
struct file_ending {
  struct bytes header; // Empty if there is no such file.
  uint64_t start;
  const char *path;     // A file that holds the bytes at their offsets...
  struct bytes content; // ...or else the bytes.
};

// Bad debug data makes for `warnings`. An error is a mishap with a file.
struct debug_reply {
  enum debug_detail detail;   // What the input's MiniDebugInfo holds.
  described_vector described; // By start.
  bool is_too_large;          // For the wire, so the rest is unset.
  struct bytes warnings;      // Each ends with a zero.
  struct file_ending output;
  struct file_ending debug_file;
};

extern const struct record_type debug_request_type, debug_reply_type;

// By the file's own sections alone.
enum debug_detail debug_detail_in(const struct image *image);

// Shows whether a debug file has been replaced, without reading it all.
struct digest debug_file_identity(const struct image *file);
