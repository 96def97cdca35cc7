// Brings an archive's JSON documents into line with the new layers. Each keeps all members that
// need not change, in their order.
#pragma once

#include "coordinator/source/container/addition.h"

struct revised_container {
  const struct container *container;
  struct new_layer layer;
  // These follow.
  struct bundled_file *config;
  const char *layer_name;
  const char *top_id; // What the file "repositories" knows it by.
};

struct revision {
  struct catalog *catalog;
  struct spool *spool;
  VECTOR(struct revised_container) containers;
  struct error *error;
};

// Adds the layers and the new documents to the bundle, and drops what only the old ones needed.
bool revise_archive(struct revision *revision);

// The rest is for the files that do that: configuration.c, index.c and listing.c.

// The bundle takes the document over. Without a name, it becomes a blob. NULL after a failure.
struct bundled_file *put_document(struct revision *revision, const char *name, json_t *document);
bool put_bytes_as(struct revision *revision, const char *name, struct bytes bytes);
void put_layer(struct revision *revision, struct revised_container *revised, const char *name);
// The one whose old configuration this is, or NULL.
const struct revised_container *revised_with(const struct revision *revision,
                                             const struct bundled_file *config);
// Puts `value` after the container's own layers in such a list, and takes it over.
void set_top_layer(json_t *list, const struct container *container, json_t *value);
// In the types of Docker's manifests if `like` is one of those, or else in OCI's.
json_t *describe_layer(const struct new_layer *layer, const char *like);

json_t *revised_configuration(const struct revised_container *revised, struct arena *arena);
bool revise_index(struct revision *revision);
// Adds the layer as Docker did before version 25, in a folder of its own.
bool put_layer_folder(struct revision *revision, struct revised_container *revised);
bool revise_listing(struct revision *revision);
