// Reads a Debian package, deb(5): an ar archive of "debian-binary" and two compressed tar archives.
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "common/base/bytes.h"
#include "common/base/error.h"

enum {
  PACKAGE_CHUNK_SIZE = 64 << 10,
};

struct deb_reader {
  int descriptor;
  struct archive *outer;
  struct archive *tar;          // The member that is open.
  struct archive_entry *member; // Its header in `outer`.
  char chunk[PACKAGE_CHUNK_SIZE];
};

// Call deb_close() even if this fails.
bool deb_open(struct deb_reader *reader, const char *path, struct error *error);
void deb_close(struct deb_reader *reader);

// Goes on to the member whose name starts with `prefix`: "control.tar", then "data.tar".
bool deb_open_tar(struct deb_reader *reader, const char *prefix, struct error *error);

// `*entry` becomes NULL at the end.
bool deb_next(struct deb_reader *reader, struct archive_entry **entry, struct error *error);

// The next bytes of the entry: `size` of them, unless it ends first. They are put at `room`.
bool deb_read(struct deb_reader *reader, uint8_t *room, size_t size, struct bytes *bytes,
              struct error *error);

// The rest of a control file, as text.
bool deb_read_text(struct deb_reader *reader, struct arena *arena, const char **text,
                   struct error *error);

// A name in the archive without its leading "./". NULL if it would lead out of the root.
const char *deb_clean_path(struct arena *arena, const char *name);
