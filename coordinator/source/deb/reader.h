// Reads a Debian package, deb(5): an ar archive of "debian-binary" and two compressed tar archives.
// What dpkg would reject is an error, so that damage never comes out under fresh checksums.
#pragma once

#include <archive_entry.h>

#include "coordinator/source/deb/member.h"

#define DAMAGED "the package is damaged: "

// In their order.
enum deb_part {
  DEB_CONTROL,
  DEB_DATA,
};

struct deb_reader {
  int descriptor;
  struct archive *outer;
  // The part that is open.
  enum deb_part part;
  struct archive_entry *header; // In `outer`.
  int filter;                   // libarchive's code for its compression.
  struct member member;
  struct archive *tar;
};

// Call deb_close() even if this fails.
bool deb_open(struct deb_reader *reader, const char *path, struct error *error);
void deb_close(struct deb_reader *reader);

// The part before it must have been read to its end.
bool deb_open_tar(struct deb_reader *reader, enum deb_part part, struct error *error);

// `*entry` becomes NULL at the end, once the whole part has proved sound.
bool deb_next(struct deb_reader *reader, struct archive_entry **entry, struct error *error);

// The next bytes of the entry: `size` of them, unless it ends first. They are put at `room`.
bool deb_read(struct deb_reader *reader, uint8_t *room, size_t size, struct bytes *bytes,
              struct error *error);

// Whether the entry is the control archive's file of this name.
bool deb_is_named(struct archive_entry *entry, const char *name);

// The rest of a control file, as text.
bool deb_read_text(struct deb_reader *reader, struct arena *arena, const char **text,
                   struct error *error);
