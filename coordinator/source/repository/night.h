// One state of a repository: which release of each package it lists. It also remembers the last
// release of every package that it no longer lists, so that no version is ever used twice.
// schemas/repository.md gives the format.
#pragma once

#include "coordinator/text/json.h"

// Digests are in hex.
struct release {
  const char *identity; // The original's name, version and architecture. See release_identity().
  const char *manager;
  uint64_t number; // 1 for the first release of that original, and so on.
  const char *version;
  const char *input; // Under the root.
  const char *input_digest;
  const char *content; // Of all that went into it but its number.
  const char *output;  // Under the output folder.
  const char *output_digest;
  bool is_listed;
  bool is_stock;      // It has the original's files.
  const char *pinned; // After a rollback, the digest of the settings under which it stays. Or NULL.
  bool is_earlier;    // While a night is made: it is taken over from the one before.
};
typedef VECTOR(struct release) release_vector;

struct index_file {
  const char *path;
  const char *digest;
};

struct night {
  uint64_t number;
  const char *date;
  bool is_rollback;
  uint64_t restores;  // The night that it went back to. Zero stands for the originals.
  const char *signer; // A digest of the command, or NULL.
  text_vector managers;
  release_vector releases;         // By identity.
  VECTOR(struct index_file) files; // In the night's folder, besides its record.
};

const char *release_identity(const char *name, const char *version, const char *architecture,
                             struct arena *arena);

json_t *releases_to_json(const release_vector *releases);
// Appends to `releases`. Texts are copied into `arena`.
bool releases_from_json(const json_t *list, struct arena *arena, release_vector *releases,
                        struct error *error);

struct bytes night_pack(const struct night *night, struct arena *arena);
bool night_unpack(struct bytes text, struct arena *arena, struct night *night, struct error *error);

// Whether they differ in nothing that a client or a later night would notice.
bool nights_are_alike(const struct night *one, const struct night *other);
