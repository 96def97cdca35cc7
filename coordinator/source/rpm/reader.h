// Reads an RPM: a lead, a signature header with digests, the header, and a compressed cpio archive,
// the payload. What rpm would reject is an error, so that damage never comes out under fresh
// digests.
#pragma once

#include <rpm/rpmfi.h>
#include <rpm/rpmio.h>

#include "coordinator/source/rpm/files.h"

#define DAMAGED "the package is damaged: "
#define LEAD_MAGIC "\xed\xab\xee\xdb"

enum {
  // Places in the lead.
  LEAD_VERSION = 4,
  LEAD_IS_SOURCE = 7,
  LEAD_NAME = 10,
  LEAD_NAME_SIZE = 66,
  LEAD_SIZE = 96,
  HEADER_ALIGNMENT = 8,
};

struct compression {
  const char *name; // RPM's.
  int filter;       // libarchive's.
  const char *level;
  unsigned least_threads; // With fewer it would write other bytes. Zero if it has no threads.
};

struct rpm_reader {
  struct arena arena;
  FD_t stream;
  int descriptor;
  uint8_t lead[LEAD_SIZE];
  Header signature;
  Header header;
  uint64_t header_start;
  uint64_t payload_start;
  uint64_t size;
  // The rest is set by rpm_open_payload().
  const struct compression *compression;
  int algorithm; // Of the files' digests.
  rpmfiles table;
  rpm_file_vector files;
  rpmfi payload;
  bool *has_come; // For each file.
  const struct rpm_file *current;
  uint64_t left;
};

// Reads the lead and both headers, and checks the header's digests. Call rpm_close() even if this
// fails.
bool rpm_open(struct rpm_reader *reader, const char *path, struct error *error);
void rpm_close(struct rpm_reader *reader);

bool rpm_open_payload(struct rpm_reader *reader, struct error *error);

// The next regular file that comes with its bytes: one of each set of hard links. `*file` becomes
// NULL at the end, if none is missing.
bool rpm_next(struct rpm_reader *reader, const struct rpm_file **file, struct error *error);

// The next bytes of that file: `size` of them, unless it ends first. They are put at `room`.
bool rpm_read(struct rpm_reader *reader, uint8_t *room, size_t size, struct bytes *bytes,
              struct error *error);
