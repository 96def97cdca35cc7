#include "coordinator/source/container/catalog.h"

#include <sys/utsname.h>

#include "coordinator/source/container/hasher.h"
#include "coordinator/source/package/extract.h"
#include "coordinator/text/json.h"

enum {
  MOST_CONTAINERS = 256,
  MOST_LAYERS = 1000,
  DEEPEST_INDEX = 16,
};

// Images name processors as Go does.
static const struct {
  const char *in_images;
  const char *in_uname;
} processors[] = {{"amd64", "x86_64"}, {"arm64", "aarch64"}};

struct cataloguer {
  struct catalog *catalog;
  struct bundle *bundle;
  struct arena *arena;
  struct table visited;
  const char *absent; // Some blob that the archive should have had.
  struct error *error;
};

// What a manifest or an item of Docker's list says.
struct mention {
  const char *tag;
  struct bundled_file *config;
  VECTOR(struct bundled_file *) layers;
  const char *obstacle; // Why a layer cannot be read.
};

struct container *container_with(const struct catalog *catalog, const struct bundled_file *config) {
  vector_each (container, &catalog->containers)
    if (container->config == config)
      return container;
  return NULL;
}

struct bundled_file *described_blob(struct bundle *bundle, const json_t *descriptor) {
  const char *digest = member_text(descriptor, "digest");
  return is_content_digest(digest) ? bundle_find(bundle, blob_name(digest, &bundle->arena)) : NULL;
}

struct bundled_file *listed_file(struct bundle *bundle, const json_t *name) {
  const char *text = json_string_value(name);
  return text ? bundle_find(bundle, packed_path(&bundle->arena, text)) : NULL;
}

// The digest tells it from a layer that some tool has merged with others since.
size_t own_history_entry(const json_t *config, const char *diff_id) {
  const json_t *history = json_object_get(config, "history");
  for (size_t i = json_array_size(history); i--;) {
    const char *comment = member_text(json_array_get(history, i), "comment");
    if (comment && bytes_start_with(text_bytes(comment), OWN_LAYER_COMMENT) &&
        !strcmp(comment + strlen(OWN_LAYER_COMMENT), diff_id))
      return i;
  }
  return SIZE_MAX;
}

static const char *text_or(const json_t *object, const char *key, const char *otherwise) {
  const char *text = member_text(object, key);
  return text && *text ? text : otherwise;
}

// False if bfarm does not serve it.
static bool read_platform(struct container *container, struct arena *arena) {
  const json_t *config = container->config->document;
  const char *system = text_or(config, "os", "linux");
  const char *processor = text_or(config, "architecture", "unknown");
  const char *variant = text_or(config, "variant", "");
  container->platform =
      arena_format(arena, "%s/%s%s%s", system, processor, *variant ? "/" : "", variant);
  struct utsname host;
  for (size_t i = 0; i < COUNT_OF(processors); i++) {
    if (!strcmp(system, "linux") && !strcmp(processor, processors[i].in_images)) {
      container->runs_here = !uname(&host) && !strcmp(host.machine, processors[i].in_uname);
      return true;
    }
  }
  return false;
}

static bool read_layers(struct cataloguer *cataloguer, const struct mention *mention,
                        struct container *container) {
  const struct bundled_file *config = mention->config;
  const json_t *ids = json_object_get(json_object_get(config->document, "rootfs"), "diff_ids");
  if (json_array_size(ids) != mention->layers.count)
    return fail(cataloguer->error, DAMAGED_IMAGE "%s lists %zu layers, but its manifest %zu",
                config->name, json_array_size(ids), mention->layers.count);
  if (mention->layers.count > MOST_LAYERS)
    return fail(cataloguer->error, "an image exceeds the limit of %d layers", MOST_LAYERS);
  for (size_t i = 0; i < mention->layers.count; i++) {
    struct layer layer = {mention->layers.items[i], json_string_value(json_array_get(ids, i))};
    if (!is_content_digest(layer.diff_id))
      return fail(cataloguer->error, DAMAGED_IMAGE "%s has no valid digest for layer %zu",
                  config->name, i + 1);
    container->has_own_layer = i && i + 1 == mention->layers.count &&
                               own_history_entry(config->document, layer.diff_id) != SIZE_MAX;
    if (container->has_own_layer)
      container->own_layer = layer;
    else
      vector_push(cataloguer->arena, &container->layers, layer);
  }
  return true;
}

static bool add_container(struct cataloguer *cataloguer, const struct mention *mention) {
  struct catalog *catalog = cataloguer->catalog;
  struct container container = {mention->config, .tag = mention->tag};
  if (!bundle_parse(cataloguer->bundle, mention->config, cataloguer->error))
    return false;
  const char *obstacle = read_platform(&container, cataloguer->arena)
                             ? mention->obstacle
                             : "bfarm does not serve that platform";
  if (!read_layers(cataloguer, mention, &container))
    return false;
  struct container *known = container_with(catalog, mention->config);
  if (known && !known->tag)
    known->tag = mention->tag;
  if (known)
    return true;
  if (obstacle)
    vector_push(cataloguer->arena, &catalog->warnings,
                arena_format(cataloguer->arena, "its image for %s stays as it is, since %s",
                             container.platform, obstacle));
  else
    vector_push(cataloguer->arena, &catalog->containers, container);
  return catalog->containers.count <= MOST_CONTAINERS ||
         fail(cataloguer->error, "it exceeds the limit of %d images", MOST_CONTAINERS);
}

static bool find_listed(struct cataloguer *cataloguer, const json_t *name,
                        struct bundled_file **file) {
  const char *text = json_string_value(name);
  *file = listed_file(cataloguer->bundle, name);
  if (!text)
    return fail(cataloguer->error, DAMAGED_IMAGE LISTING_NAME " lacks the name of a file");
  if (!packed_path(cataloguer->arena, text))
    return fail(cataloguer->error, "its " LISTING_NAME " names %s, outside the archive", text);
  if (!*file)
    cataloguer->absent = text;
  return true;
}

static void add_layer(struct cataloguer *cataloguer, struct mention *mention,
                      struct bundled_file *file) {
  vector_push(cataloguer->arena, &mention->layers, file);
  if (!file)
    mention->obstacle = "one of its layers is not in the archive";
}

static bool read_listed(struct cataloguer *cataloguer, const json_t *item) {
  struct mention mention = {
      .tag = json_string_value(json_array_get(json_object_get(item, "RepoTags"), 0))};
  const json_t *layers = json_object_get(item, "Layers");
  for (size_t i = 0; i < json_array_size(layers); i++) {
    struct bundled_file *file = NULL;
    if (!find_listed(cataloguer, json_array_get(layers, i), &file))
      return false;
    add_layer(cataloguer, &mention, file);
  }
  return find_listed(cataloguer, json_object_get(item, "Config"), &mention.config) &&
         (!mention.config || add_container(cataloguer, &mention));
}

static bool read_listing(struct cataloguer *cataloguer, struct bundled_file *listing) {
  if (!bundle_parse(cataloguer->bundle, listing, cataloguer->error))
    return false;
  if (!json_is_array(listing->document))
    return fail(cataloguer->error, DAMAGED_IMAGE LISTING_NAME " is not a list");
  for (size_t i = 0; i < json_array_size(listing->document); i++)
    if (!read_listed(cataloguer, json_array_get(listing->document, i)))
      return false;
  return true;
}

// A layout may lack blobs: a foreign layer has "urls" instead, and containerd leaves out the
// platforms that it never pulled.
static bool find_described(struct cataloguer *cataloguer, const json_t *descriptor,
                           struct bundled_file **file) {
  const char *digest = text_or(descriptor, "digest", "");
  if (!is_content_digest(digest))
    return fail(cataloguer->error, DAMAGED_IMAGE "\"%s\" is no SHA-256 or SHA-512 digest", digest);
  *file = described_blob(cataloguer->bundle, descriptor);
  if (!*file && !json_object_get(descriptor, "urls"))
    cataloguer->absent = blob_name(digest, cataloguer->arena);
  return !*file || (*file)->size == (uint64_t)member_number(descriptor, "size") ||
         fail(cataloguer->error, DAMAGED_IMAGE "%s has another size than is given for it",
              (*file)->name);
}

static bool has_type(const json_t *descriptor, const char *oci_type, const char *docker_type) {
  const char *type = text_or(descriptor, "mediaType", "");
  return !strcmp(type, oci_type) || !strcmp(type, docker_type);
}

// Attestations and signatures have an image's configuration, but layers of other types.
static bool read_manifest(struct cataloguer *cataloguer, const json_t *manifest, const char *tag) {
  const json_t *config = json_object_get(manifest, "config");
  const json_t *layers = json_object_get(manifest, "layers");
  struct mention mention = {.tag = tag};
  if (!has_type(config, "application/vnd.oci.image.config.v1+json",
                "application/vnd.docker.container.image.v1+json"))
    return true;
  for (size_t i = 0; i < json_array_size(layers); i++) {
    const char *type = text_or(json_array_get(layers, i), "mediaType", ".tar");
    struct bundled_file *file = NULL;
    if (!strstr(type, ".tar"))
      return true;
    if (!find_described(cataloguer, json_array_get(layers, i), &file))
      return false;
    add_layer(cataloguer, &mention, file);
    if (strstr(type, "+encrypted"))
      mention.obstacle = "one of its layers is encrypted";
  }
  return find_described(cataloguer, config, &mention.config) &&
         (!mention.config || add_container(cataloguer, &mention));
}

static bool read_index(struct cataloguer *cataloguer, const json_t *index, const char *tag,
                       unsigned depth);

static bool read_described(struct cataloguer *cataloguer, const json_t *descriptor, const char *tag,
                           unsigned depth) {
  bool is_index = has_type(descriptor, "application/vnd.oci.image.index.v1+json",
                           "application/vnd.docker.distribution.manifest.list.v2+json");
  bool is_manifest = has_type(descriptor, "application/vnd.oci.image.manifest.v1+json",
                              "application/vnd.docker.distribution.manifest.v2+json");
  struct bundled_file *file = NULL;
  if ((is_index || is_manifest) && !find_described(cataloguer, descriptor, &file))
    return false;
  if (!file || (*table_put(&cataloguer->visited, (struct table_key){file->offset, 0}))++)
    return true;
  const json_t *annotations = json_object_get(descriptor, "annotations");
  if (!tag)
    tag = text_or(annotations, "io.containerd.image.name",
                  member_text(annotations, "org.opencontainers.image.ref.name"));
  return bundle_parse(cataloguer->bundle, file, cataloguer->error) &&
         (is_index ? read_index(cataloguer, file->document, tag, depth + 1)
                   : read_manifest(cataloguer, file->document, tag));
}

// Docker writes null for the manifests of an image that has no tag.
static bool read_index(struct cataloguer *cataloguer, const json_t *index, const char *tag,
                       unsigned depth) {
  const json_t *manifests = json_object_get(index, "manifests");
  if (!json_is_array(manifests) && !json_is_null(manifests))
    return fail(cataloguer->error, DAMAGED_IMAGE "an index has no list of manifests");
  if (depth > DEEPEST_INDEX)
    return fail(cataloguer->error, "its indexes exceed the limit of %d levels", DEEPEST_INDEX);
  for (size_t i = 0; i < json_array_size(manifests); i++)
    if (!read_described(cataloguer, json_array_get(manifests, i), tag, depth))
      return false;
  return true;
}

bool catalog_read(struct catalog *catalog, const char *path, struct error *error) {
  *catalog = (struct catalog){0};
  struct bundle *bundle = &catalog->bundle;
  if (!bundle_open(bundle, path, error))
    return false;
  struct bundled_file *index = catalog->index = bundle_find(bundle, INDEX_NAME);
  catalog->listing = bundle_find(bundle, LISTING_NAME);
  if (!index && !catalog->listing)
    return fail(error, DAMAGED_IMAGE "it has neither " LISTING_NAME " nor " INDEX_NAME);
  struct cataloguer cataloguer = {catalog, bundle, &bundle->arena, .error = error};
  bool sound = (!catalog->listing || read_listing(&cataloguer, catalog->listing)) &&
               (!index || (bundle_parse(bundle, index, error) &&
                           read_index(&cataloguer, index->document, NULL, 0)));
  table_free(&cataloguer.visited);
  texts_sort(&catalog->warnings);
  return sound && (catalog->containers.count || !cataloguer.absent ||
                   fail(error, DAMAGED_IMAGE "it lacks %s", cataloguer.absent));
}
