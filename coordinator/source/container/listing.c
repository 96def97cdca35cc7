// Docker's own files: manifest.json, and those that only its oldest versions and some scanners
// read.
#include "coordinator/files/path.h"
#include "coordinator/source/container/hasher.h"
#include "coordinator/source/container/revision.h"
#include "coordinator/text/json.h"

#define LAYER_NAME "layer.tar"

// The folder of the container's top layer, or NULL. Its "layer.tar" may be a link.
static const char *top_folder(struct catalog *catalog, const struct container *container) {
  struct bundle *bundle = &catalog->bundle;
  const json_t *listing = catalog->listing->document;
  for (size_t i = 0; i < json_array_size(listing); i++) {
    const json_t *item = json_array_get(listing, i);
    const char *name = json_string_value(
        json_array_get(json_object_get(item, "Layers"), container->layers.count - 1));
    if (listed_file(bundle, json_object_get(item, "Config")) == container->config && name &&
        !strcmp(path_name(name), LAYER_NAME))
      return path_folder(&bundle->arena, name);
  }
  for (size_t i = bundle->files.count; i--;) {
    const char *name = bundle->files.items[i]->name;
    if (!strcmp(path_name(name), LAYER_NAME) &&
        bundle_find(bundle, name) == vector_last(&container->layers)->file)
      return path_folder(&bundle->arena, name);
  }
  return NULL;
}

bool put_layer_folder(struct revision *revision, struct revised_container *revised) {
  struct arena *arena = &revision->catalog->bundle.arena;
  const char *id = revised->top_id =
      digest_hex(content_digest(text_bytes(revised->config->name), USUAL_ALGORITHM, arena));
  json_t *description = json_deep_copy(revised->config->document);
  json_object_del(description, "rootfs");
  json_object_del(description, "history");
  json_object_set_new(description, "id", json_string(id));
  json_object_set_new(description, "parent",
                      json_from_text(top_folder(revision->catalog, revised->container)));
  put_layer(revision, revised, path_join(arena, id, LAYER_NAME));
  return put_document(revision, path_join(arena, id, "json"), description) &&
         put_bytes_as(revision, path_join(arena, id, "VERSION"), text_bytes("1.0"));
}

// `tags` has an object for each repository, with a member for each of its tags.
static void move_tag(json_t *tags, const char *reference, const char *id, struct arena *arena) {
  const char *colon = reference ? strrchr(reference, ':') : NULL;
  if (!colon)
    return;
  json_t *repository =
      json_object_get(tags, arena_format(arena, "%.*s", (int)(colon - reference), reference));
  if (json_object_get(repository, colon + 1))
    json_object_set_new(repository, colon + 1, json_string(id));
}

// Docker 25 describes all layers there, and earlier versions only foreign ones.
static void revise_sources(json_t *sources, const struct revised_container *revised) {
  const struct container *container = revised->container;
  const json_t *ids =
      json_object_get(json_object_get(container->config->document, "rootfs"), "diff_ids");
  const json_t *below = json_object_get(sources, vector_last(&container->layers)->diff_id);
  if (container->has_own_layer)
    json_object_del(sources, json_string_value(json_array_get(ids, container->layers.count)));
  if (below && !json_object_get(below, "urls"))
    json_object_set_new(sources, revised->layer.diff_id,
                        describe_layer(&revised->layer, member_text(below, "mediaType")));
}

// `docker load` fails if an image has more than one step of history beyond its "Parent".
static void revise_item(json_t *item, const struct revised_container *revised, json_t *tags,
                        struct arena *arena) {
  const json_t *references = json_object_get(item, "RepoTags");
  json_object_set_new(item, "Config", json_string(revised->config->name));
  set_top_layer(json_object_get(item, "Layers"), revised->container,
                json_string(revised->layer_name));
  revise_sources(json_object_get(item, "LayerSources"), revised);
  json_object_del(item, "Parent");
  for (size_t i = 0; i < json_array_size(references); i++)
    move_tag(tags, json_string_value(json_array_get(references, i)), revised->top_id, arena);
}

bool revise_listing(struct revision *revision) {
  struct bundle *bundle = &revision->catalog->bundle;
  struct bundled_file *old_tags = bundle_find(bundle, TAGS_NAME);
  struct error ignored;
  json_t *tags = old_tags && bundle_parse(bundle, old_tags, &ignored)
                     ? json_deep_copy(old_tags->document)
                     : NULL;
  json_t *listing = json_deep_copy(revision->catalog->listing->document);
  for (size_t i = 0; i < json_array_size(listing); i++) {
    json_t *item = json_array_get(listing, i);
    const struct revised_container *revised =
        revised_with(revision, listed_file(bundle, json_object_get(item, "Config")));
    if (revised)
      revise_item(item, revised, tags, &bundle->arena);
  }
  bool has_tags = !tags || put_document(revision, TAGS_NAME, tags);
  return put_document(revision, LISTING_NAME, listing) && has_tags;
}
