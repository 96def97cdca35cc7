#include "coordinator/link/link.h"

#include "common/profile/counts_file.h"
#include "coordinator/link/eh_frame.h"
#include "coordinator/link/linker.h"
#include "coordinator/link/runtime.h"

enum {
  COUNTER_SIZE = sizeof(uint64_t),
  DATA_ALIGNMENT = 8,
};

uint32_t copy_at(const struct linker *linker, uint64_t address) {
  size_t after = vector_lower_bound(&linker->copies, address + 1);
  const struct copy *copy = after ? &linker->copies.items[after - 1] : NULL;
  return copy && address - copy->original < copy->fragment->size ? (uint32_t)after - 1 : NO_INDEX;
}

static bool is_counting(const struct linker *linker) {
  return linker->job->options->mode == MODE_INSTRUMENT;
}

static void list_copies(struct linker *linker) {
  vector_reserve(linker->arena, &linker->copies, linker->job->fragments->count);
  vector_each (fragment, linker->job->fragments)
    if (!fragment->skip)
      vector_push(linker->arena, &linker->copies,
                  {.original = fragment->address, .fragment = fragment});
}

// Returns false, with the reason, if the image has to be refused.
static bool prepare(struct linker *linker, struct runtime_places *runtime, uint64_t *runtime_bytes,
                    struct error *reason) {
  const struct image *image = linker->job->image;
  linker->target = link_target_for(image, linker->job->options->mode, linker->arena, reason);
  if (!linker->target)
    return false;
  linker->container = container_plan(image, is_counting(linker), linker->arena, reason);
  if (!linker->container)
    return false;
  return !is_counting(linker) || (runtime_size(image->header.e_machine, runtime_bytes, reason) &&
                                  container_find_start(linker->container, &runtime->hook, reason));
}

static void place_counters(struct linker *linker, struct runtime_places *runtime,
                           uint64_t runtime_bytes) {
  runtime->text = container_begin(linker->container, NEW_RUNTIME_TEXT, RUNTIME_ALIGNMENT);
  container_end(linker->container, NEW_RUNTIME_TEXT, runtime_bytes);
  runtime->counters = container_begin(linker->container, NEW_COUNTERS, COUNTER_SIZE);
  vector_each (copy, &linker->copies) {
    copy->addresses[PIECE_COUNTERS] = runtime->counters + runtime->counters_size;
    runtime->counters_size += (uint64_t)copy->fragment->counter_count * COUNTER_SIZE;
  }
  container_end(linker->container, NEW_COUNTERS, runtime->counters_size);
}

static bool place_runtime(struct linker *linker, struct runtime_places *runtime,
                          struct error *error) {
  const struct link_job *job = linker->job;
  counted_function_vector functions = {0};
  vector_each (copy, &linker->copies)
    vector_push(linker->arena, &functions,
                {copy->fragment->description, copy->fragment->counter_count});
  struct bytes front;
  if (!counts_front_build(&(struct counts_origin){job->image, job->digest, job->path}, &functions,
                          linker->arena, &front, error))
    return false;
  runtime->front = container_begin(linker->container, NEW_RUNTIME_DATA, DATA_ALIGNMENT);
  place_bytes(linker, NEW_RUNTIME_DATA, runtime->front, front);
  linker->sections[NEW_RUNTIME_TEXT].bytes =
      runtime_code(job->image->header.e_machine, runtime, linker->arena);
  container_set_start(linker->container, runtime->text);
  return true;
}

static new_fde_vector list_new_fdes(const struct linker *linker, const struct frames *frames) {
  new_fde_vector added = {0};
  vector_each (copy, &linker->copies) {
    const struct fragment *fragment = copy->fragment;
    const struct fde *original = frames_find(frames, copy->original);
    for (unsigned piece = 0; original && fragment->has_unwind && piece < CODE_PIECES; piece++) {
      const struct piece_unwind *unwind = &fragment->unwind[piece];
      uint64_t lsda = unwind->exception_table == NO_INDEX
                          ? 0
                          : copy->addresses[PIECE_EXCEPTIONS] + unwind->exception_table;
      if (fragment->pieces[piece].size)
        vector_push(linker->arena, &added,
                    {copy->addresses[piece], fragment->pieces[piece].size, lsda, original->cie,
                     unwind->program});
    }
  }
  return added;
}

static bool place_unwind_data(struct linker *linker, struct error *error) {
  struct frames frames;
  if (!frames_read(linker->job->image, linker->arena, &frames, error))
    return false;
  new_fde_vector added = list_new_fdes(linker, &frames);
  if (!added.count)
    return true;
  struct buffer records = {.arena = linker->arena};
  fde_location_vector locations = {0};
  uint64_t eh_frame = container_begin(linker->container, NEW_EH_FRAME, DATA_ALIGNMENT);
  if (!eh_frame_write(&frames, &added, eh_frame, &records, &locations, error))
    return false;
  place_bytes(linker, NEW_EH_FRAME, eh_frame, buffer_bytes(&records));
  file_forget_pages(&linker->job->image->file);

  struct buffer index = {.arena = linker->arena};
  uint64_t address = container_begin(linker->container, NEW_EH_FRAME_HDR, sizeof(uint32_t));
  if (!eh_frame_hdr_write(&locations, eh_frame, address, &index, error))
    return false;
  place_bytes(linker, NEW_EH_FRAME_HDR, address, buffer_bytes(&index));
  return true;
}

static void place_address_map(struct linker *linker) {
  struct address_map *map = &linker->linked->map;
  map->mode = linker->job->options->mode;
  map->original_build_id = linker->job->image->build_id;
  map->original_digest = linker->job->digest;
  vector_reserve(linker->arena, &map->functions, linker->copies.count);
  vector_each (copy, &linker->copies) {
    const struct fragment *fragment = copy->fragment;
    struct mapped_function function = {.original = copy->original,
                                       .original_size = fragment->size,
                                       .tables = copy->addresses[PIECE_TABLES],
                                       .tables_size = (uint32_t)fragment->pieces[PIECE_TABLES].size,
                                       .clones = fragment->clones};
    for (unsigned piece = 0; piece < CODE_PIECES; piece++)
      function.pieces[piece] = (struct mapped_piece){
          copy->addresses[piece], (uint32_t)fragment->pieces[piece].size, fragment->runs[piece]};
    vector_push(linker->arena, &map->functions, function);
  }
  struct buffer stored = {.arena = linker->arena};
  address_map_write(map, &stored);
  place_bytes(linker, NEW_ADDRESS_MAP,
              container_begin(linker->container, NEW_ADDRESS_MAP, DATA_ALIGNMENT),
              buffer_bytes(&stored));
}

bool link_image(const struct link_job *job, struct arena *arena, struct linked *linked,
                struct error *error) {
  *linked = (struct linked){0};
  struct linker linker = {.job = job, .arena = arena, .linked = linked};
  struct runtime_places runtime = {0};
  uint64_t runtime_bytes = 0;
  if (!prepare(&linker, &runtime, &runtime_bytes, error)) {
    linked->refusal = arena_text(arena, error->text);
    return true;
  }
  linked->container = linker.container;
  list_copies(&linker);

  // Addresses, in the order of the new sections.
  place_code(&linker);
  if (is_counting(&linker))
    place_counters(&linker, &runtime, runtime_bytes);
  place_data(&linker);
  if (!place_unwind_data(&linker, error) ||
      (is_counting(&linker) && !place_runtime(&linker, &runtime, error)))
    return false;

  // The map lists the patches, so it comes last.
  index_entries(&linker);
  patch_input(&linker);
  file_forget_pages(&job->image->file);
  place_address_map(&linker);

  if (!write_sections(&linker, error))
    return false;
  vector_each (copy, &linker.copies)
    if (copy->is_out_of_reach)
      vector_push(arena, &linked->out_of_reach, copy->original);
  return linked->out_of_reach.count ||
         container_finish(linker.container, &linked->map, job->output, &linked->build_id, error);
}
