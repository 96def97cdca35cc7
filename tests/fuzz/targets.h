// The entry to the fuzz targets, for libFuzzer and for the seeded mutations of `make test`.
#pragma once

#include "common/base/bytes.h"
#include "coordinator/image/pipeline.h"

// Whether the parser accepted the bytes.
bool fuzz_once(struct bytes bytes);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// As rewrite_image(), with this process for its one worker.
void rewrite_in_process(const struct image_job *job, struct arena *arena,
                        struct image_result *result);
