// Reads the tar archive of one layer, however it is compressed.
#pragma once

#include <archive_entry.h>

#include "coordinator/source/container/catalog.h"
#include "coordinator/source/container/hasher.h"
#include "coordinator/source/package/extract.h"

struct layer_reader {
  struct bundle *bundle;
  const struct layer *layer;
  // How many more bytes may come out of the archive's layers. Digests are checked only with this.
  uint64_t *allowance;
  struct archive *raw; // Decompresses, if need be.
  struct archive *tar;
  struct hasher hasher;
  uint64_t stored_size; // So far.
  uint64_t plain_size;
  uint64_t content_end; // Of the latest file, in the plain bytes.
  bool has_ended;
  struct error trouble; // Below the tar archive.
  uint8_t stored[PACKAGE_BLOCK_SIZE];
  uint8_t plain[PACKAGE_BLOCK_SIZE];
};

bool support_compressions(struct archive *reader);
// libarchive's code for its compression. Its bytes tell, since Docker's list gives no types.
int layer_filter(const struct bundle *bundle, const struct layer *layer);
// What the layers of this archive may unpack to.
uint64_t layer_allowance(const struct bundle *bundle);

// Call layer_close() even if this fails.
bool layer_open(struct layer_reader *reader, struct bundle *bundle, const struct layer *layer,
                uint64_t *allowance, struct error *error);
void layer_close(struct layer_reader *reader);

// Sets `*entry` to NULL at the end. Nothing is known to be sound until then.
bool layer_next(struct layer_reader *reader, struct archive_entry **entry, struct error *error);
// As in struct packed_file.
bool layer_read(void *reader, uint8_t *room, size_t size, struct bytes *bytes, struct error *error);
