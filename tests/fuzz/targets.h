// The entry to the fuzz targets, for libFuzzer and for the seeded mutations of `make test`.
#pragma once

#include "common/base/bytes.h"

// Whether the parser accepted the bytes.
bool fuzz_once(struct bytes bytes);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
