// The digests and sizes by which rpm finds damage in a package as a whole. Most are in the
// signature header, beside the signatures of whoever built it.
#pragma once

#include "coordinator/source/rpm/payload.h"
#include "coordinator/source/rpm/reader.h"

// Each checks those that the package has.
bool seal_check_header(struct rpm_reader *reader, struct error *error);
bool seal_check_payload(struct rpm_reader *reader, struct error *error);

// Puts into `header` what it says of its payload.
void seal_payload(Header header, const struct payload *payload);

// Puts into `signature` the digests and sizes that every release of rpm looks for.
bool seal_package(Header signature, struct bytes header, const struct payload *payload,
                  struct arena *arena, struct error *error);
