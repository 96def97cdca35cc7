#include "coordinator/source/container/hasher.h"

#define LONG_ALGORITHM "sha512:"

static bool has_form(const char *text, const char *algorithm, size_t size) {
  if (!bytes_start_with(text_bytes(text), algorithm))
    return false;
  const char *hex = text + strlen(algorithm);
  return strspn(hex, "0123456789abcdef") == 2 * size && !hex[2 * size];
}

bool is_content_digest(const char *text) {
  return text && (has_form(text, USUAL_ALGORITHM, SHA256_DIGEST_LENGTH) ||
                  has_form(text, LONG_ALGORITHM, SHA512_DIGEST_LENGTH));
}

const char *digest_hex(const char *digest) {
  return digest + strcspn(digest, ":") + 1;
}

void hasher_start(struct hasher *hasher, const char *like) {
  hasher->is_long = bytes_start_with(text_bytes(like), LONG_ALGORITHM);
  (hasher->is_long ? SHA512Init : SHA256Init)(&hasher->context);
}

void hasher_add(struct hasher *hasher, struct bytes bytes) {
  (hasher->is_long ? SHA512Update : SHA256Update)(&hasher->context, bytes.data, bytes.size);
}

const char *hasher_finish(struct hasher *hasher, struct arena *arena) {
  char hex[SHA512_DIGEST_STRING_LENGTH];
  (hasher->is_long ? SHA512End : SHA256End)(&hasher->context, hex);
  return arena_format(arena, "%s%s", hasher->is_long ? LONG_ALGORITHM : USUAL_ALGORITHM, hex);
}

const char *content_digest(struct bytes bytes, const char *like, struct arena *arena) {
  struct hasher hasher;
  hasher_start(&hasher, like);
  hasher_add(&hasher, bytes);
  return hasher_finish(&hasher, arena);
}
