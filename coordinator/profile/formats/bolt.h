// The text profiles of LLVM's BOLT: fdata, which names places by symbol, and pre-aggregated
// records, which name them by address. Neither says which file it is about, except that
// pre-aggregated addresses may carry a build-id.
#pragma once

#include "common/elf/image.h"
#include "coordinator/profile/recording/recording.h"

// Each judges by the first line.
bool is_fdata(struct bytes text);
bool is_preaggregated(struct bytes text);
bool is_bolt_yaml(struct bytes text);

// Messages name the line.
bool fdata_read(struct bytes text, struct profile *profile, struct error *error);
bool preaggregated_read(struct bytes text, struct profile *profile, struct error *error);

// The counts of a recording in SPACE_SYMBOLS, as far as the image has those symbols.
struct counts fdata_resolve(const struct recording *recording, const struct image *image,
                            struct arena *arena);

// Either format holds edges or samples. Where there are both, the samples are left out.
bool has_edges(const struct counts *counts);

// The recording is by addresses and has its outlines. Places that the image has no symbol for
// cannot be written; the result is the number of lines that could.
size_t fdata_write(const struct recording *recording, const struct image *image,
                   struct buffer *out);
void preaggregated_write(const struct recording *recording, struct buffer *out);
