#include "coordinator/batch/packed_builds.h"

#include <fcntl.h>
#include <unistd.h>

#include "coordinator/batch/package.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/source/formats.h"
#include "coordinator/source/package/extract.h"

struct earlier_output {
  const char *path; // Under the output folder.
  bool is_tried;
};

// As significant_part() has it.
static struct table_key key_of(const char *hex) {
  struct bytes id = {(const uint8_t *)hex, min_u64(strlen(hex), (size_t)2 * PERF_BUILD_ID_SIZE)};
  while (id.size && id.data[id.size - 1] == '0')
    id.size--;
  return table_key_of(id, 0);
}

static void add_images(struct packed_builds *builds, const char *tree,
                       const struct package_contents *contents) {
  vector_each (image, &contents->images) {
    if (!image->build_id || image->is_debug_file)
      continue;
    uint64_t *place = table_put(&builds->by_build_id, key_of(image->build_id));
    if (*place)
      continue;
    vector_push(&builds->arena, &builds->files, path_join(&builds->arena, tree, image->path));
    *place = builds->files.count;
  }
}

static struct table_key key_of_name(const char *path) {
  return table_key_of(text_bytes(path_name(path)), 0);
}

static void add_name(struct packed_builds *builds, const char *path, uint32_t output) {
  uint64_t *place = table_put(&builds->by_name, key_of_name(path));
  if (!*place) {
    vector_push(&builds->arena, &builds->groups, {0});
    *place = builds->groups.count;
  }
  vector_push(&builds->arena, &builds->groups.items[*place - 1], output);
}

// An output has the images of its input, so that says by which names to know it. The package of
// another part has none here, and is that part's concern.
static void add_output(struct packed_builds *builds, const char *path,
                       const struct package *input) {
  uint32_t index = (uint32_t)builds->outputs.count;
  vector_push(&builds->arena, &builds->outputs, {.path = path});
  if (!input) {
    vector_push(&builds->arena, &builds->strangers, index);
    return;
  }
  vector_each (image, &input->shelved.contents.images) {
    add_name(builds, image->path, index);
    vector_each (name, &image->hard_links)
      add_name(builds, *name, index);
  }
}

static void list_packages(struct packed_builds *builds) {
  const struct batch *batch = builds->batch;
  struct table inputs = {0};
  vector_each (each, &batch->pool) {
    *table_put(&inputs, table_key_of(text_bytes((*each)->item.input->path), 0)) =
        (uint64_t)(each - batch->pool.items) + 1;
    add_images(builds, (*each)->shelved.tree, &(*each)->shelved.contents);
  }
  vector_each (receipt, &batch->site.ledger.receipts) {
    if (!receipt->files.count || !is_output_file(receipt->files.items))
      continue;
    uint64_t place = table_get(&inputs, table_key_of(text_bytes(receipt->source), 0));
    const struct package *input = place ? batch->pool.items[place - 1] : NULL;
    bool has_changed =
        input && input->shelved.tree && !digest_equal(input->version.digest, receipt->input.digest);
    add_output(builds, receipt->files.items->path, has_changed ? NULL : input);
  }
  table_free(&inputs);
  builds->is_listed = true;
}

// NULL for a loose image too.
static const struct package_format *format_at(const char *path, struct error *error) {
  uint8_t start[sizeof(Elf64_Ehdr)];
  int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
  ssize_t size = descriptor < 0 ? -1 : read(descriptor, start, sizeof start);
  if (size < 0)
    error_set_errno(error, "cannot read");
  if (descriptor >= 0)
    close(descriptor);
  struct bytes bytes = {start, size < 0 ? 0 : (size_t)size};
  return bytes.size && image_kind_of(bytes) == IMAGE_NOT_ELF ? package_format_of(path, bytes)
                                                             : NULL;
}

// One that is gone or damaged only holds no build. The step that publishes will see to it.
static void unpack(struct packed_builds *builds, struct earlier_output *output,
                   struct error *mishap) {
  const struct batch *batch = builds->batch;
  struct arena scratch = {0};
  struct error error = {0};
  const char *path = path_join(&scratch, batch->manifest->output, output->path);
  const struct package_format *format = format_at(path, &error);
  struct extraction extraction = {
      path_join(&scratch, batch->workshop.workspace.files, unique_name(&scratch, "earlier-")),
      .arena = &scratch, .wants_outputs = true};
  if (format && folder_make(extraction.tree, &error) && format->list(path, &extraction, &error) &&
      extraction_finish(&extraction, &error)) {
    add_images(builds, extraction.tree, &extraction.contents);
  } else if (is_mishap(error.cause)) {
    error_prefix(&error, "%s", path);
    *mishap = error;
  }
  output->is_tried = true;
  arena_release(&scratch);
}

static void unpack_until_found(struct packed_builds *builds, const index_vector *outputs,
                               struct table_key wanted, struct error *mishap) {
  vector_each (index, outputs)
    if (!builds->outputs.items[*index].is_tried && !table_get(&builds->by_build_id, wanted))
      unpack(builds, &builds->outputs.items[*index], mishap);
}

static void search_outputs(struct packed_builds *builds, const struct recording *recording,
                           struct table_key wanted, struct error *mishap) {
  vector_each (path, &recording->paths) {
    uint64_t group = table_get(&builds->by_name, key_of_name(*path));
    if (group)
      unpack_until_found(builds, &builds->groups.items[group - 1], wanted, mishap);
  }
  for (size_t i = 0; !recording->paths.count && i < builds->groups.count; i++)
    unpack_until_found(builds, &builds->groups.items[i], wanted, mishap);
  unpack_until_found(builds, &builds->strangers, wanted, mishap);
}

static const char *find(void *context, const struct recording *recording, struct error *mishap) {
  struct packed_builds *builds = context;
  if (!recording->build_id.size)
    return NULL;
  if (!builds->is_listed)
    list_packages(builds);
  struct table_key wanted = key_of(bytes_to_hex(&builds->arena, recording->build_id));
  // What has been led back from an output is of an original, which no output holds.
  if (!recording->translated)
    search_outputs(builds, recording, wanted, mishap);
  uint64_t place = table_get(&builds->by_build_id, wanted);
  return place ? builds->files.items[place - 1] : NULL;
}

struct build_finder packed_builds_finder(struct packed_builds *builds) {
  return (struct build_finder){find, .context = builds};
}

void packed_builds_free(struct packed_builds *builds) {
  table_free(&builds->by_build_id);
  table_free(&builds->by_name);
  arena_release(&builds->arena);
}
