// Exception tables (LSDAs) in the format of the Itanium C++ ABI, which C, Rust and Ada share.
#pragma once

#include "common/unwind/frames.h"

// A throw from a range that no call site covers terminates the program.
struct call_site {
  uint64_t start;
  uint64_t end;
  uint64_t landing_pad; // Zero for none.
  uint64_t action;      // Zero, or one more than an offset into `actions`.
};
typedef VECTOR(struct call_site) call_site_vector;

struct exception_table {
  call_site_vector sites; // By address, disjoint.
  struct bytes actions;   // As far as any site reaches.
  bool has_pad_base;      // An LPStart. Without one, landing pads count from the FDE's start.
  uint8_t site_encoding;
  uint8_t type_encoding;
  address_vector types; // types[0] is filter 1. Zero catches all. Indirection is not followed.
  struct bytes specifications; // The lists that negative filters name.
  uint64_t size;               // From the LSDA to the end of the last of these.
};

// As `has_pad_base`, without reading the rest.
bool exception_table_has_base(const struct image *image, const struct fde *fde);

// Fails also for a table that cannot be moved, such as one with absolute pointers in PIC.
bool exception_table_read(const struct image *image, const struct fde *fde, struct arena *arena,
                          struct exception_table *table, struct error *error);

// The same for `bytes` that start at the FDE's LSDA. `absolute_is_final` says that the loader
// leaves absolute pointers in them as they are.
bool exception_table_parse(struct bytes bytes, const struct fde *fde, bool absolute_is_final,
                           struct arena *arena, struct exception_table *table, struct error *error);

// A 4-byte field of a written table that must become `address` less the field's own address.
struct relative_field {
  uint64_t address;
  uint32_t offset; // In the buffer.
};
typedef VECTOR(struct relative_field) relative_field_vector;

// Appends a table with the actions, types and encodings of `original`, which must come to lie above
// those types. It names no base, so in `sites` both ranges and landing pads are offsets from the
// start of the FDE, and no pad can be at zero. False if a value does not fit its encoding.
bool exception_table_write(const struct exception_table *original, const call_site_vector *sites,
                           struct buffer *out, relative_field_vector *fields);
