#include "coordinator/image/link/link.h"

#include "common/base/parallel.h"
#include "common/profile/counts_file.h"
#include "coordinator/image/link/eh_frame.h"
#include "coordinator/image/link/entry_rows.h"
#include "coordinator/image/link/linker.h"
#include "coordinator/image/link/runtime.h"

enum {
  COUNTER_SIZE = sizeof(uint64_t),
  DATA_ALIGNMENT = 8,
};

// What the steps that may run side by side make. Those that do not use the linker's arena have
// one of their own.
struct assembly {
  struct linker *linker;
  struct runtime_places runtime;
  uint64_t runtime_bytes;
  struct buffer address_map;

  struct arena unwind_arena;
  struct frames frames;
  uint64_t eh_frame;
  struct buffer records; // Empty if no copy has any.
  fde_location_vector locations;
  bool is_too_large; // For the pointers of its unwind tables.

  struct arena front_arena;
  struct bytes front;
};

uint32_t copy_at(const struct linker *linker, uint64_t address) {
  size_t after = directory_lower_bound(&linker->copy_directory, &linker->copies, address + 1);
  const struct copy *copy = after ? &linker->copies.items[after - 1] : NULL;
  return copy && address - copy->original < copy->fragment->size ? (uint32_t)after - 1 : NO_INDEX;
}

static bool is_counting(const struct linker *linker) {
  return linker->job->recipe->adds_counters;
}

static void list_copies(struct linker *linker) {
  vector_reserve(linker->arena, &linker->copies, linker->job->fragments->count);
  vector_each (fragment, linker->job->fragments)
    if (!fragment->skip)
      vector_push(linker->arena, &linker->copies,
                  {.original = fragment->address, .fragment = fragment});
  linker->copy_directory = vector_directory(linker->arena, &linker->copies);
}

// Returns false, with the reason, if the image has to be refused.
static bool prepare(struct linker *linker, struct runtime_places *runtime, uint64_t *runtime_bytes,
                    struct error *reason) {
  const struct image *image = linker->job->image;
  linker->target = link_target_for(image, linker->job->recipe, linker->arena, reason);
  if (!linker->target)
    return false;
  linker->container =
      container_plan(image, linker->job->references, is_counting(linker), linker->arena, reason);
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

// In the order of the new sections.
static bool place_fragments(void *context, struct error *error) {
  (void)error;
  struct assembly *assembly = context;
  struct linker *linker = assembly->linker;
  place_code(linker);
  if (is_counting(linker))
    place_counters(linker, &assembly->runtime, assembly->runtime_bytes);
  place_data(linker);
  return true;
}

static bool describe_counters(void *context, struct error *error) {
  struct assembly *assembly = context;
  const struct link_job *job = assembly->linker->job;
  if (!is_counting(assembly->linker))
    return true;
  counted_function_vector functions = {0};
  vector_each (fragment, job->fragments)
    if (!fragment->skip)
      vector_push(&assembly->front_arena, &functions,
                  {fragment->description, fragment->counter_count, fragment->tally_sites});
  return counts_front_build(&(struct counts_origin){job->image, job->digest, job->path}, &functions,
                            &assembly->front_arena, &assembly->front, error);
}

static bool copy_input(void *context, struct error *error) {
  const struct linker *linker = ((const struct assembly *)context)->linker;
  return container_copy_input(linker->container, linker->job->output, error);
}

static bool read_unwind_records(void *context, struct error *error) {
  struct assembly *assembly = context;
  return frames_read(assembly->linker->job->image, &assembly->unwind_arena, &assembly->frames,
                     error);
}

static new_fde_vector list_new_fdes(const struct linker *linker, const struct frames *frames,
                                    struct arena *arena) {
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
        vector_push(arena, &added,
                    {copy->addresses[piece], fragment->pieces[piece].size, lsda, original->cie,
                     unwind->program});
    }
  }
  return added;
}

static bool make_unwind_records(void *context, struct error *error) {
  struct assembly *assembly = context;
  struct linker *linker = assembly->linker;
  new_fde_vector added = list_new_fdes(linker, &assembly->frames, &assembly->unwind_arena);
  if (!added.count)
    return true;
  // In order, they spare every reader a sort.
  vector_sort(&added);
  assembly->records.arena = &assembly->unwind_arena;
  assembly->eh_frame = container_begin(linker->container, NEW_EH_FRAME, DATA_ALIGNMENT);
  assembly->is_too_large = !eh_frame_write(&assembly->frames, &added, assembly->eh_frame,
                                           &assembly->records, &assembly->locations, error);
  return !assembly->is_too_large;
}

static void mend_entry_rows(struct assembly *assembly) {
  const struct linker *linker = assembly->linker;
  const struct frames *frames = &assembly->frames;
  vector_each (copy, &linker->copies) {
    const struct fde *fde = copy->patched_bytes > linker->target->longest_neutral_patch
                                ? frames_find(frames, copy->original)
                                : NULL;
    if (!fde || fde->address != copy->original)
      continue;
    uint64_t record = assembly->locations.items[fde - frames->fdes.items].record;
    prolong_first_row(frames, fde, copy->patched_bytes,
                      assembly->records.data + (record - assembly->eh_frame) +
                          eh_frame_program_offset(&frames->cies.items[fde->cie]));
  }
}

static bool place_unwind_data(struct assembly *assembly, struct error *error) {
  struct linker *linker = assembly->linker;
  if (!assembly->records.size)
    return true;
  mend_entry_rows(assembly);
  place_bytes(linker, NEW_EH_FRAME, assembly->eh_frame, buffer_bytes(&assembly->records));
  struct buffer index = {.arena = &assembly->unwind_arena};
  uint64_t address = container_begin(linker->container, NEW_EH_FRAME_HDR, sizeof(uint32_t));
  assembly->is_too_large =
      !eh_frame_hdr_write(&assembly->locations, assembly->eh_frame, address, &index, error);
  if (assembly->is_too_large)
    return false;
  place_bytes(linker, NEW_EH_FRAME_HDR, address, buffer_bytes(&index));
  return true;
}

static void place_runtime(struct assembly *assembly) {
  struct linker *linker = assembly->linker;
  struct runtime_places *runtime = &assembly->runtime;
  runtime->front = container_begin(linker->container, NEW_RUNTIME_DATA, DATA_ALIGNMENT);
  place_bytes(linker, NEW_RUNTIME_DATA, runtime->front, assembly->front);
  linker->sections[NEW_RUNTIME_TEXT].bytes =
      runtime_code(linker->job->image->header.e_machine, runtime, linker->arena);
  container_set_start(linker->container, runtime->text);
}

static void fill_address_map(struct linker *linker) {
  struct address_map *map = &linker->linked->map;
  map->mode = linker->job->recipe->mode;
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
}

// The map lists the patches, so it follows them.
static bool redirect_and_map(void *context, struct error *error) {
  (void)error;
  struct assembly *assembly = context;
  struct linker *linker = assembly->linker;
  index_entries(linker);
  patch_input(linker);
  fill_address_map(linker);
  assembly->address_map.arena = linker->arena;
  address_map_write(&linker->linked->map, &assembly->address_map);
  return true;
}

static bool assemble(struct assembly *assembly, struct error *error) {
  static parallel_step *const before_addresses[] = {place_fragments, describe_counters, copy_input,
                                                    read_unwind_records, NULL};
  static parallel_step *const with_addresses[] = {redirect_and_map, make_unwind_records, NULL};
  struct linker *linker = assembly->linker;
  const struct link_job *job = linker->job;
  if (!parallel_steps(job->threads, before_addresses, assembly, error) ||
      !parallel_steps(job->threads, with_addresses, assembly, error) ||
      !place_unwind_data(assembly, error))
    return false;
  place_sframe(linker);
  file_forget_pages(&job->image->file);
  if (is_counting(linker))
    place_runtime(assembly);
  place_bytes(linker, NEW_ADDRESS_MAP,
              container_begin(linker->container, NEW_ADDRESS_MAP, DATA_ALIGNMENT),
              buffer_bytes(&assembly->address_map));
  return write_sections(linker, error);
}

bool link_image(const struct link_job *job, struct arena *arena, struct linked *linked,
                struct error *error) {
  *linked = (struct linked){0};
  struct linker linker = {.job = job, .arena = arena, .linked = linked};
  struct assembly assembly = {.linker = &linker};
  if (!prepare(&linker, &assembly.runtime, &assembly.runtime_bytes, error)) {
    linked->refusal = arena_text(arena, error->text);
    return true;
  }
  linked->container = linker.container;
  list_copies(&linker);
  bool assembled = assemble(&assembly, error);
  arena_release(&assembly.unwind_arena);
  arena_release(&assembly.front_arena);
  if (assembly.is_too_large)
    linked->refusal = arena_text(arena, error->text);
  if (!assembled)
    return assembly.is_too_large;
  vector_each (copy, &linker.copies)
    if (copy->is_out_of_reach)
      vector_push(arena, &linked->out_of_reach, copy->original);
  return linked->out_of_reach.count ||
         container_finish(linker.container, &linked->map, job->output, &linked->build_id, error);
}
