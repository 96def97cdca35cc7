// The records of .eh_frame and .debug_frame: CIEs, which hold what functions share, and FDEs, one
// per code range.
#pragma once

#include "common/base/cursor.h"
#include "common/base/directory.h"
#include "common/elf/image.h"

#define DEBUG_FRAME_SECTION ".debug_frame"

struct cie {
  uint64_t offset; // In the section.
  uint64_t code_alignment;
  int64_t data_alignment;
  uint64_t return_register;
  uint64_t personality;       // Zero for none. For an indirect encoding, the slot's address.
  uint32_t personality_field; // Its offset in the section.
  uint8_t personality_encoding;
  uint8_t address_encoding;
  uint8_t lsda_encoding;
  bool has_augmentation_data;
  bool is_signal_frame;
  struct bytes augmentation; // Its letters.
  struct bytes record;       // The whole, from its length on.
  struct bytes program;
};

struct fde {
  uint64_t address;
  uint64_t size;
  uint64_t lsda;   // Zero for none.
  uint32_t offset; // In the section.
  uint32_t cie;    // An index into `cies`.
  struct bytes program;
};
typedef VECTOR(struct fde) fde_vector;

struct frames {
  const char *name; // Of the section.
  uint64_t address;
  struct bytes bytes; // The whole section.
  VECTOR(struct cie) cies;
  fde_vector fdes;            // By address. Empty ones and those of discarded code are left out.
  struct directory directory; // Of `fdes`.
};

// An image without .eh_frame gives no records.
bool frames_read(const struct image *image, struct arena *arena, struct frames *frames,
                 struct error *error);

// The same for a section's bytes, which `frames` goes on pointing into.
bool frames_parse(struct bytes bytes, uint64_t address, struct arena *arena, struct frames *frames,
                  struct error *error);

// The same for the plain bytes of a .debug_frame.
bool debug_frames_parse(struct bytes bytes, struct arena *arena, struct frames *frames,
                        struct error *error);

// The FDE that covers `address`, or NULL.
const struct fde *frames_find(const struct frames *frames, uint64_t address);

// Whether two CFI programs are the same bytes, but for the zeros that pad them.
bool programs_equal(struct bytes a, struct bytes b);
// Whether FDEs mean the same under either, wherever the two lie.
bool cies_equal(const struct cie *a, const struct cie *b);
