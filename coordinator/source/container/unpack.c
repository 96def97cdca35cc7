// Each layer is read twice: first for its headers and digests, and then, once it is known which of
// its files the later layers leave, for those. So a damaged archive writes nothing to the disk.
#include "coordinator/source/container/container.h"

#include <ctype.h>

#include "common/arch/architectures.h"
#include "coordinator/files/path.h"
#include "coordinator/source/container/stack.h"
#include "coordinator/text/json.h"

struct unpacker {
  struct catalog catalog;
  struct extraction *extraction;
  // Containers of one archive often share layers.
  VECTOR(change_vector) known;
  struct table numbers; // In `known`, from 1.
  struct change_budget budget;
  uint64_t steps;
  struct error *error;
  // For the container at hand.
  const struct container *container;
  const char *folder;
  struct arena scratch;
};

static const change_vector *changes_of(struct unpacker *unpacker, const struct layer *layer) {
  struct bundle *bundle = &unpacker->catalog.bundle;
  struct table_key key = table_key_of(text_bytes(layer->diff_id), layer->file->offset);
  if (!table_get(&unpacker->numbers, key)) {
    change_vector changes = {0};
    if (!read_changes(bundle, layer, &unpacker->budget, &changes, unpacker->error))
      return NULL;
    vector_push(&bundle->arena, &unpacker->known, changes);
    *table_put(&unpacker->numbers, key) = unpacker->known.count;
  }
  return &unpacker->known.items[table_get(&unpacker->numbers, key) - 1];
}

static bool verify_archive(struct unpacker *unpacker) {
  struct bundle *bundle = &unpacker->catalog.bundle;
  unpacker->budget = change_budget_for(bundle);
  vector_each (container, &unpacker->catalog.containers)
    vector_each (layer, &container->layers)
      if (!changes_of(unpacker, layer))
        return false;
  vector_each (file, &bundle->files)
    if ((*file)->is_regular && !bundle_verify(bundle, *file, unpacker->error))
      return false;
  return true;
}

static bool stack_layers(struct unpacker *unpacker, stacked_file_vector *files) {
  struct stack stack = {&unpacker->scratch, .steps = unpacker->steps};
  bool sound = true;
  vector_each (layer, &unpacker->container->layers)
    sound = sound && stack_apply(&stack, changes_of(unpacker, layer), unpacker->error);
  *files = stack_files(&stack);
  unpacker->steps = stack.steps;
  stack_free(&stack);
  return sound;
}

// `first` is the name of the same file that was extracted before, or NULL.
static bool extract(struct unpacker *unpacker, const struct stacked_file *file,
                    const struct stacked_file *first, struct layer_reader *reader) {
  const struct change *change = file->change;
  const struct packed_file packed = {
      .name = path_join(&unpacker->scratch, unpacker->folder, file->path),
      .size = first ? 0 : change->size,
      .mode = change->header.mode,
      .user = change->header.user,
      .group = change->header.group,
      .modified = (time_t)change->header.seconds,
      .target = change->target,
      .same_as = first ? path_join(&unpacker->scratch, unpacker->folder, first->path) : NULL,
      .read = layer_read,
      .context = reader};
  bool taken = false;
  return extract_file(unpacker->extraction, &packed, &taken, unpacker->error);
}

// The files are regular ones of this layer, sorted by origin.
static bool extract_from_layer(struct unpacker *unpacker, size_t index,
                               const stacked_file_vector *files) {
  struct error *error = unpacker->error;
  struct layer_reader reader;
  bool sound = layer_open(&reader, &unpacker->catalog.bundle,
                          &unpacker->container->layers.items[index], NULL, error);
  uint64_t next = (uint64_t)index << ORIGIN_LAYER_SHIFT;
  const struct stacked_file *first = NULL;
  vector_each (file, files) {
    for (struct archive_entry *entry; sound && next <= file->origin; next++) {
      sound = layer_next(&reader, &entry, error) && (entry || fail(error, "it has changed"));
      first = file;
    }
    sound = sound && extract(unpacker, file, file == first ? NULL : first, &reader);
  }
  layer_close(&reader);
  return sound;
}

// Folders come last, so that they keep their times.
static bool extract_files(struct unpacker *unpacker, const stacked_file_vector *files) {
  stacked_file_vector regular = {0};
  vector_each (file, files)
    if (S_ISREG(file->change->header.mode))
      vector_push(&unpacker->scratch, &regular, *file);
  vector_sort_by(&regular, origin);
  for (size_t start = 0, end = 0; start < regular.count; start = end) {
    uint64_t layer = regular.items[start].origin >> ORIGIN_LAYER_SHIFT;
    while (end < regular.count && regular.items[end].origin >> ORIGIN_LAYER_SHIFT == layer)
      end++;
    if (!extract_from_layer(unpacker, layer,
                            &(stacked_file_vector){regular.items + start, end - start, 0}))
      return false;
  }
  vector_each (file, files)
    if (!S_ISREG(file->change->header.mode) && !extract(unpacker, file, NULL, NULL))
      return false;
  return true;
}

// The image's file, or a folder above it, that cannot be repeated in the new layer. Or NULL.
static const char *find_inimitable(const struct unpacker *unpacker,
                                   const stacked_file_vector *files,
                                   const struct packed_image *image) {
  struct arena arena = {0};
  text_vector paths = {0};
  const char *found = NULL;
  add_ways_to(image, unpacker->folder, &arena, &paths);
  vector_each (path, &paths) {
    const struct stacked_file *file = vector_find_text(files, *path);
    if (file && file->change->is_inimitable)
      found = file->path;
  }
  arena_release(&arena);
  return found;
}

static void drop_inimitable_images(struct unpacker *unpacker, const stacked_file_vector *files,
                                   size_t first_image) {
  struct arena *arena = unpacker->extraction->arena;
  struct package_contents *contents = &unpacker->extraction->contents;
  size_t kept = first_image;
  for (size_t i = first_image; i < contents->images.count; i++) {
    const struct packed_image *image = &contents->images.items[i];
    const char *cause = find_inimitable(unpacker, files, image);
    if (cause)
      vector_push(arena, &contents->warnings,
                  arena_format(arena,
                               "its %s stays as it is, since bfarm cannot copy the ACL or the "
                               "extended attributes of /%s",
                               image->path, cause));
    else
      contents->images.items[kept++] = *image;
  }
  contents->images.count = kept;
}

static struct bytes keep_headers(struct unpacker *unpacker, const stacked_file_vector *files,
                                 size_t first_image) {
  struct arena *scratch = &unpacker->scratch;
  const struct package_contents *contents = &unpacker->extraction->contents;
  text_vector paths = {0};
  for (size_t i = first_image; i < contents->images.count; i++)
    add_ways_to(&contents->images.items[i], unpacker->folder, scratch, &paths);
  texts_sort(&paths);
  struct kept_headers kept = {0};
  vector_each (file, files) {
    if (file->change->header.path && texts_contain(&paths, file->path)) {
      vector_push(scratch, &kept.headers, file->change->header);
      vector_last(&kept.headers)->path = file->path;
    }
  }
  struct buffer notes = {.arena = unpacker->extraction->arena};
  record_pack(&kept_headers_type, &kept, &notes);
  return buffer_bytes(&notes);
}

static const char *copy_text(const char *text, struct arena *arena) {
  return text && *text ? arena_text(arena, text) : NULL;
}

static struct packed_system describe_system(const struct container *container,
                                            struct arena *arena) {
  const json_t *settings = json_object_get(container->config->document, "config");
  const json_t *variables = json_object_get(settings, "Env");
  struct packed_system system = {.name = copy_text(container->tag, arena),
                                 .runs_here = container->runs_here,
                                 .working_folder =
                                     copy_text(member_text(settings, "WorkingDir"), arena),
                                 .user = copy_text(member_text(settings, "User"), arena)};
  for (size_t i = 0; i < json_array_size(variables); i++) {
    const char *variable = json_string_value(json_array_get(variables, i));
    if (variable && strchr(variable, '='))
      vector_push(arena, &system.variables, arena_text(arena, variable));
  }
  return system;
}

static bool is_taken(const struct package_contents *contents, const char *folder) {
  vector_each (system, &contents->systems)
    if (!strcmp(system->folder, folder))
      return true;
  return false;
}

// "redis_7-linux_arm64". The report shows it, and it is the same in each build of the archive.
static const char *choose_folder(const struct unpacker *unpacker, struct arena *arena) {
  const struct container *container = unpacker->container;
  if (unpacker->catalog.containers.count == 1)
    return "";
  char *stem = arena_format(arena, "%.150s%s%.50s", container->tag ? container->tag : "",
                            container->tag ? "-" : "", container->platform);
  for (char *next = stem; *next; next++)
    if (!isalnum((unsigned char)*next) && !strchr(".-", *next))
      *next = '_';
  const char *folder = stem;
  for (unsigned number = 2; is_taken(&unpacker->extraction->contents, folder); number++)
    folder = arena_format(arena, "%s-%u", stem, number);
  return folder;
}

static bool unpack_container(struct unpacker *unpacker) {
  struct extraction *extraction = unpacker->extraction;
  struct packed_system system = describe_system(unpacker->container, extraction->arena);
  system.folder = unpacker->folder = choose_folder(unpacker, extraction->arena);
  size_t first_image = extraction->contents.images.count;
  bool is_whole = extraction->is_whole;
  stacked_file_vector files;
  extraction->is_whole &= system.runs_here;
  bool unpacked = stack_layers(unpacker, &files) && extract_files(unpacker, &files);
  extraction->is_whole = is_whole;
  drop_inimitable_images(unpacker, &files, first_image);
  system.notes = keep_headers(unpacker, &files, first_image);
  vector_push(extraction->arena, &extraction->contents.systems, system);
  arena_release(&unpacker->scratch);
  return unpacked;
}

static void put_own_layers_back(struct unpacker *unpacker) {
  vector_each (container, &unpacker->catalog.containers)
    if (container->has_own_layer)
      vector_push(&unpacker->catalog.bundle.arena, &container->layers, container->own_layer);
}

bool container_list(const char *package, struct extraction *extraction, struct error *error) {
  struct unpacker unpacker = {
      .extraction = extraction, .steps = MOST_STACKING_STEPS, .error = error};
  bool listed = catalog_read(&unpacker.catalog, package, error);
  if (extraction->wants_outputs)
    put_own_layers_back(&unpacker);
  listed = listed && verify_archive(&unpacker);
  vector_each (container, &unpacker.catalog.containers) {
    unpacker.container = container;
    listed = listed && unpack_container(&unpacker);
  }
  vector_each (warning, &unpacker.catalog.warnings)
    vector_push(extraction->arena, &extraction->contents.warnings,
                arena_text(extraction->arena, *warning));
  if (!unpacker.catalog.containers.count)
    extraction->contents.declined =
        arena_format(extraction->arena, "it holds no whole image for Linux; bfarm serves %s",
                     ARCHITECTURE_TITLES);
  table_free(&unpacker.numbers);
  bundle_close(&unpacker.catalog.bundle);
  return listed;
}
