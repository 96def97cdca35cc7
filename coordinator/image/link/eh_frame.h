// The output's unwind tables: one .eh_frame with the input's records and the copies', since gdb
// reads only the section of that name, and the sorted .eh_frame_hdr that libgcc and perf search.
#pragma once

#include "common/unwind/frames.h"

struct fde_location {
  uint64_t code;
  uint64_t record;
};
typedef VECTOR(struct fde_location) fde_location_vector;

// Fills the empty `out` with the section for `address`, and lists its FDEs, in out's arena:
// first the input's, in their order. Those that are `added` use the input's CIEs. Fails if a
// pointer does not fit its encoding.
bool eh_frame_write(const struct frames *original, const fde_vector *added, uint64_t address,
                    struct buffer *out, fde_location_vector *locations, struct error *error);

// How far the program of an FDE that was written so lies from the start of its record.
size_t eh_frame_program_offset(const struct cie *cie);

size_t eh_frame_hdr_size(size_t fde_count);
bool eh_frame_hdr_write(fde_location_vector *locations, uint64_t eh_frame, uint64_t address,
                        struct buffer *out, struct error *error);
