#include "coordinator/source/container/revision.h"

#include "coordinator/files/path.h"
#include "coordinator/source/container/hasher.h"
#include "coordinator/text/json.h"

static struct bundled_file *put_spooled(struct revision *revision, const char *name,
                                        uint64_t offset, uint64_t size) {
  struct bundle *bundle = &revision->catalog->bundle;
  return bundle_add(bundle, (struct bundled_file){name, .is_regular = true, .offset = offset,
                                                  .size = size, .is_added = true});
}

bool put_bytes_as(struct revision *revision, const char *name, struct bytes bytes) {
  put_spooled(revision, name, revision->spool->size, bytes.size);
  return spool_append(revision->spool, bytes, revision->error);
}

void put_layer(struct revision *revision, struct revised_container *revised, const char *name) {
  revised->layer_name = name;
  put_spooled(revision, name, revised->layer.offset, revised->layer.size);
}

struct bundled_file *put_document(struct revision *revision, const char *name, json_t *document) {
  struct bundle *bundle = &revision->catalog->bundle;
  struct arena *arena = &bundle->arena;
  struct buffer text = {.arena = arena};
  buffer_json(&text, bundle_keep(bundle, document), JSON_COMPACT | JSON_PRESERVE_ORDER);
  const char *digest = content_digest(buffer_bytes(&text), USUAL_ALGORITHM, arena);
  if (!name)
    name = revision->catalog->index ? blob_name(digest, arena)
                                    : arena_format(arena, "%s.json", digest_hex(digest));
  if (!put_bytes_as(revision, name, buffer_bytes(&text)))
    return NULL;
  struct bundled_file *file = *vector_last(&bundle->files);
  file->document = document;
  return file;
}

const struct revised_container *revised_with(const struct revision *revision,
                                             const struct bundled_file *config) {
  vector_each (revised, &revision->containers)
    if (config && !strcmp(revised->container->config->name, config->name))
      return revised;
  return NULL;
}

void set_top_layer(json_t *list, const struct container *container, json_t *value) {
  if (container->has_own_layer)
    json_array_remove(list, container->layers.count);
  json_array_append_new(list, value);
}

json_t *describe_layer(const struct new_layer *layer, const char *like) {
  bool is_dockers = like && strstr(like, ".docker.");
  const char *compression = layer->filter == ARCHIVE_FILTER_GZIP   ? "gzip"
                            : layer->filter == ARCHIVE_FILTER_ZSTD ? "zstd"
                                                                   : "";
  return json_pack("{s:s++, s:s, s:I}", "mediaType",
                   is_dockers ? "application/vnd.docker.image.rootfs.diff.tar"
                              : "application/vnd.oci.image.layer.v1.tar",
                   !*compression ? ""
                   : is_dockers  ? "."
                                 : "+",
                   compression, "digest", layer->digest, "size", (json_int_t)layer->size);
}

static bool is_first_need(struct table *needed, const struct bundled_file *file) {
  return file && !(*table_put(needed, table_key_of(text_bytes(file->name), 0)))++;
}

static void need_described(struct bundle *bundle, const json_t *document, struct table *needed);

static void need_blob(struct bundle *bundle, const json_t *descriptor, struct table *needed) {
  const struct bundled_file *blob = described_blob(bundle, descriptor);
  if (is_first_need(needed, blob))
    need_described(bundle, blob->document, needed);
}

static void need_described(struct bundle *bundle, const json_t *document, struct table *needed) {
  static const char *const lists[] = {"manifests", "layers"};
  is_first_need(needed, described_blob(bundle, json_object_get(document, "config")));
  for (size_t i = 0; i < COUNT_OF(lists); i++) {
    const json_t *list = json_object_get(document, lists[i]);
    for (size_t j = 0; j < json_array_size(list); j++)
      need_blob(bundle, json_array_get(list, j), needed);
  }
}

// The names of the files that the archive's documents lead to.
static struct table list_needed(struct bundle *bundle) {
  const struct bundled_file *index = bundle_find(bundle, INDEX_NAME);
  const struct bundled_file *listing = bundle_find(bundle, LISTING_NAME);
  struct table needed = {0};
  if (index)
    need_described(bundle, index->document, &needed);
  for (size_t i = 0; listing && i < json_array_size(listing->document); i++) {
    const json_t *item = json_array_get(listing->document, i);
    const json_t *layers = json_object_get(item, "Layers");
    is_first_need(&needed, listed_file(bundle, json_object_get(item, "Config")));
    for (size_t j = 0; j < json_array_size(layers); j++)
      is_first_need(&needed, listed_file(bundle, json_array_get(layers, j)));
  }
  return needed;
}

static bool is_left_over(struct bundle *bundle, const char *name, const struct table *before,
                         const struct table *after) {
  const struct bundled_file *file = bundle_find(bundle, name);
  struct table_key key = table_key_of(text_bytes(file ? file->name : ""), 0);
  return table_get(before, key) && !table_get(after, key);
}

// A file that no document led to may be of use to some other tool, and stays.
static void drop_left_overs(struct bundle *bundle, const struct table *before) {
  struct table after = list_needed(bundle);
  vector_each (item, &bundle->files) {
    struct bundled_file *file = *item;
    const struct bundled_file *latest = file->is_regular ? bundle_find(bundle, file->name) : file;
    const char *layer_beside =
        path_join(&bundle->arena, path_folder(&bundle->arena, file->name), "layer.tar");
    file->is_dropped = (latest && latest != file && latest->is_added) ||
                       is_left_over(bundle, file->name, before, &after) ||
                       is_left_over(bundle, layer_beside, before, &after);
  }
  table_free(&after);
}

static bool put_container(struct revision *revision, struct revised_container *revised) {
  struct arena *arena = &revision->catalog->bundle.arena;
  revised->config = put_document(revision, NULL, revised_configuration(revised, arena));
  if (!revised->config)
    return false;
  if (!revision->catalog->index)
    return put_layer_folder(revision, revised);
  revised->top_id = digest_hex(revised->layer.diff_id);
  put_layer(revision, revised, blob_name(revised->layer.digest, arena));
  return true;
}

bool revise_archive(struct revision *revision) {
  struct catalog *catalog = revision->catalog;
  struct table before = list_needed(&catalog->bundle);
  bool revised = true;
  vector_each (container, &revision->containers)
    revised = revised && put_container(revision, container);
  revised = revised && (!catalog->index || revise_index(revision)) &&
            (!catalog->listing || revise_listing(revision));
  drop_left_overs(&catalog->bundle, &before);
  table_free(&before);
  return revised;
}
