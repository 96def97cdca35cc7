// The manifests and indexes of an OCI layout. A new configuration gives its manifests new digests,
// and so on up to index.json.
#include "coordinator/source/container/revision.h"
#include "coordinator/text/json.h"

// What has become of a manifest or an index.
struct fate {
  const struct bundled_file *successor;    // NULL if it stays as it is.
  const struct revised_container *revised; // For a manifest.
};

struct reviser {
  struct revision *revision;
  struct bundle *bundle;
  VECTOR(struct fate) fates;
  struct table numbers; // In `fates`, from 1, by digest.
  bool has_failed;
};

static struct table_key key_for(const char *digest) {
  return table_key_of(text_bytes(digest ? digest : ""), 0);
}

static const struct fate *known_fate(const struct reviser *reviser, const char *digest) {
  return item_before(reviser->fates.items, sizeof(struct fate),
                     table_get(&reviser->numbers, key_for(digest)));
}

// "data" and "urls" would give the old content.
static void aim_descriptor(struct reviser *reviser, json_t *descriptor,
                           const struct bundled_file *blob) {
  json_object_set_new(descriptor, "digest",
                      json_string(digest_in_name(blob->name, &reviser->bundle->arena)));
  json_object_set_new(descriptor, "size", json_count(blob->size));
  json_object_del(descriptor, "data");
  json_object_del(descriptor, "urls");
}

// BuildKit repeats the digest of the configuration there.
static void revise_annotations(struct reviser *reviser, json_t *descriptor,
                               const struct revised_container *revised) {
  struct arena *arena = &reviser->bundle->arena;
  const char *old = digest_in_name(revised->container->config->name, arena);
  const char *key = NULL;
  json_t *value = NULL;
  json_object_foreach (json_object_get(descriptor, "annotations"), key, value) {
    if (old && json_is_string(value) && !strcmp(json_string_value(value), old))
      json_string_set(value, digest_in_name(revised->config->name, arena));
  }
}

static json_t *revised_manifest(struct reviser *reviser, const json_t *old,
                                const struct revised_container *revised) {
  json_t *manifest = json_deep_copy(old);
  json_t *config = json_object_get(manifest, "config");
  aim_descriptor(reviser, config, revised->config);
  set_top_layer(json_object_get(manifest, "layers"), revised->container,
                describe_layer(&revised->layer, member_text(config, "mediaType")));
  return manifest;
}

static json_t *revised_index(struct reviser *reviser, const json_t *old);

static struct fate fate_of(struct reviser *reviser, const json_t *descriptor) {
  struct bundle *bundle = reviser->bundle;
  const struct bundled_file *blob = described_blob(bundle, descriptor);
  const struct fate *known = known_fate(reviser, member_text(descriptor, "digest"));
  if (known)
    return *known;
  struct fate fate = {0};
  if (!blob || !blob->document)
    return fate;
  fate.revised = revised_with(reviser->revision,
                              described_blob(bundle, json_object_get(blob->document, "config")));
  json_t *document = fate.revised ? revised_manifest(reviser, blob->document, fate.revised)
                                  : revised_index(reviser, blob->document);
  fate.successor = document ? put_document(reviser->revision, NULL, document) : NULL;
  reviser->has_failed |= document && !fate.successor;
  vector_push(&bundle->arena, &reviser->fates, fate);
  *table_put(&reviser->numbers, key_for(member_text(descriptor, "digest"))) = reviser->fates.count;
  return fate;
}

static bool is_superseded(const struct reviser *reviser, const char *digest) {
  const struct fate *fate = known_fate(reviser, digest);
  return fate && fate->successor &&
         strcmp(fate->successor->name, blob_name(digest, &reviser->bundle->arena)) != 0;
}

// An attestation or a signature vouches for one digest, and would be false of the new one.
static bool is_about_superseded(const struct reviser *reviser, const json_t *descriptor) {
  const json_t *annotations = json_object_get(descriptor, "annotations");
  const struct bundled_file *blob = described_blob(reviser->bundle, descriptor);
  const json_t *manifest = blob ? blob->document : NULL;
  const struct bundled_file *config =
      described_blob(reviser->bundle, json_object_get(manifest, "config"));
  return !container_with(reviser->revision->catalog, config) &&
         (is_superseded(reviser, member_text(annotations, "vnd.docker.reference.digest")) ||
          is_superseded(reviser, member_text(annotations, "io.containerd.manifest.subject")) ||
          is_superseded(reviser, member_text(json_object_get(manifest, "subject"), "digest")));
}

// NULL if nothing in it changes.
static json_t *revised_index(struct reviser *reviser, const json_t *old) {
  json_t *index = json_deep_copy(old);
  json_t *manifests = json_object_get(index, "manifests");
  bool has_changed = false;
  for (size_t i = 0; i < json_array_size(manifests); i++) {
    json_t *descriptor = json_array_get(manifests, i);
    struct fate fate = fate_of(reviser, descriptor);
    if (fate.successor)
      aim_descriptor(reviser, descriptor, fate.successor);
    if (fate.revised)
      revise_annotations(reviser, descriptor, fate.revised);
    has_changed |= fate.successor != NULL;
  }
  for (size_t i = json_array_size(manifests); has_changed && i--;)
    if (is_about_superseded(reviser, json_array_get(manifests, i)))
      json_array_remove(manifests, i);
  if (has_changed)
    return index;
  json_decref(index);
  return NULL;
}

bool revise_index(struct revision *revision) {
  struct reviser reviser = {revision, .bundle = &revision->catalog->bundle};
  json_t *index = revised_index(&reviser, revision->catalog->index->document);
  table_free(&reviser.numbers);
  return (!index || put_document(revision, INDEX_NAME, index)) && !reviser.has_failed;
}
