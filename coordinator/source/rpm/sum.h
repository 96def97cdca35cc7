// Digests by the algorithms of RPM, which go by OpenPGP's numbers.
#pragma once

#include <rpm/rpmpgp.h>

#include "common/base/bytes.h"
#include "common/base/error.h"

enum {
  SUM_MD5 = 1,
  SUM_SHA1 = 2,
  SUM_SHA256 = 8,
};

// With an algorithm that this machine lacks, such as MD5 in FIPS mode, a sum comes out empty.
struct sum {
  DIGEST_CTX context;
};

bool sum_is_available(int algorithm);

struct sum sum_begin(int algorithm);
void sum_add(struct sum *sum, struct bytes bytes);
// The bytes of a file from `start` up to `end`.
bool sum_add_stretch(struct sum *sum, int descriptor, uint64_t start, uint64_t end,
                     struct error *error);
// One of these must follow sum_begin().
struct bytes sum_end(struct sum *sum, struct arena *arena);
const char *sum_end_hex(struct sum *sum, struct arena *arena);

const char *sum_hex(int algorithm, struct bytes bytes, struct arena *arena);
