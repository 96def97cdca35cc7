// The messages of TASK_DEBUG, which makes a linked output's debug data cover the copies.
//
// DEBUG_FINISH can do it all. Large DWARF first goes through the three steps before that, many
// items at a time. What they make is too large for the wire, so each task leaves a new file in a
// shared folder. No task changes a file that exists: a worker that was given up for lost may still
// be running.
#pragma once

#include "common/elf/image.h"
#include "common/model/fragment.h"

enum debug_step {
  DEBUG_PEEK,   // Tells what the input's MiniDebugInfo holds.
  DEBUG_EXPAND, // Decompresses a section. The item is its index.
  DEBUG_UPDATE, // Lists the changes that the units in one of `part_count` equal parts call for.
  DEBUG_JOIN,   // Makes and compresses a section's new version. The item is an enum dwarf_section.
  DEBUG_FINISH, // Makes the output's unloaded sections, and its debug file.
  DEBUG_STEP_COUNT,
};

// Those that hold addresses, or lead to them.
enum dwarf_section {
  DWARF_INFO,
  DWARF_ABBREV,
  DWARF_LINE,
  DWARF_ADDR,
  DWARF_ARANGES,
  DWARF_RANGES,
  DWARF_RNGLISTS,
  DWARF_LOC,
  DWARF_LOCLISTS,
  DWARF_SECTION_COUNT,
};

// What an earlier task made.
struct debug_product {
  uint64_t item;
  enum debug_step step;
  const char *path;
};

struct function_frames {
  uint64_t address;
  struct bytes hot_notes; // As in its fragment.
  struct bytes cold_notes;
};
typedef VECTOR(struct function_frames) function_frames_vector;

struct debug_request {
  struct image_name image;
  struct image_name output;   // By address_map_digest().
  struct image_name separate; // The input's debug file, by debug_file_identity(). No path if none.
  const char *folder;         // For new files. If NULL, DEBUG_FINISH replies with their bytes.
  enum debug_step step;
  uint32_t item;
  uint32_t part_count;                   // Zero if all is left to DEBUG_FINISH.
  VECTOR(struct debug_product) products; // Those of each step by item.

  // For DEBUG_FINISH.
  const char *trouble;           // Why the DWARF cannot be updated, if that is known already.
  const char *link_name;         // Of the output's debug file.
  bool lacks_names;              // The output needs MiniDebugInfo, although the input has none.
  function_frames_vector frames; // By address. Empty if there can be no .debug_frame.
};

// An ELF file from `start` on, and its new header. What lies between the two is not included.
struct file_ending {
  struct bytes header; // Empty if there is no such file.
  uint64_t start;
  const char *path;     // A file that holds the bytes at their offsets...
  struct bytes content; // ...or else the bytes.
};

// Bad debug data makes for `trouble` or `warnings`. An error is a mishap with a file.
struct debug_reply {
  enum debug_detail detail; // Of DEBUG_PEEK.
  const char *product;      // Of the next three, unless there is trouble or nothing changes.
  const char *trouble;
  struct bytes warnings; // Of DEBUG_FINISH, as is the rest. Each ends with a zero.
  struct file_ending output;
  struct file_ending debug_file;
};

extern const struct record_type debug_request_type, debug_reply_type;

// By the file's own sections alone.
enum debug_detail debug_detail_in(const struct image *image);

// Shows whether a debug file has been replaced, without reading it all.
struct digest debug_file_identity(const struct image *file);
