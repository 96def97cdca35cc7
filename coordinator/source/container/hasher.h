// Digests as container images write them: "sha256:" or "sha512:", and lower-case hex.
#pragma once

#include <sys/types.h>

#include <sha2.h>

#include "common/base/bytes.h"

#define USUAL_ALGORITHM "sha256:"

struct hasher {
  bool is_long;
  SHA2_CTX context;
};

// `text` may be NULL.
bool is_content_digest(const char *text);
// What follows the colon.
const char *digest_hex(const char *digest);

// With the algorithm of the digest `like`.
void hasher_start(struct hasher *hasher, const char *like);
void hasher_add(struct hasher *hasher, struct bytes bytes);
const char *hasher_finish(struct hasher *hasher, struct arena *arena);

const char *content_digest(struct bytes bytes, const char *like, struct arena *arena);
