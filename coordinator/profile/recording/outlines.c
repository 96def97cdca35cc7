#include "coordinator/profile/recording/outlines.h"

#include "common/base/cursor.h"
#include "common/profile/names.h"
#include "coordinator/profile/recording/old_code.h"

struct outliner {
  const struct outline_job *job;
  struct arena scratch;
  struct arena *arena;
  VECTOR(struct outline_range) ranges;
  struct old_code old; // Without an `output`, unless the image is one.
  function_name_vector names;
  outlined_function_vector *functions;
};

static void consider(struct outliner *outliner, uint64_t address, uint64_t size) {
  if (outliner->job->counts) {
    struct counts own = counts_slice(outliner->job->counts, address, address + size);
    if (counts_empty(&own))
      return;
  }
  struct outline_range range = {address, size};
  if (size && (!outliner->old.output || old_code_is_whole(&outliner->old, range)))
    vector_push(&outliner->scratch, &outliner->ranges, range);
}

static bool survey_functions(struct outliner *outliner, struct error *error) {
  struct survey_request request = {outliner->job->name};
  struct survey_reply reply;
  struct exchange exchange = {&outliner->scratch, &survey_request_type, &request,
                              &survey_reply_type, &reply};
  if (!pool_ask(outliner->job->workers, TASK_SURVEY, exchange, NULL, error))
    return false;
  vector_each (region, &reply.regions)
    if (!region->skip)
      consider(outliner, region->address, region->size);
  return true;
}

// Workers refuse to survey an output.
static bool list_functions(struct outliner *outliner, struct error *error) {
  const struct outline_job *job = outliner->job;
  if (!image_section_named(job->image, ADDRESS_MAP_SECTION))
    return survey_functions(outliner, error);
  if (!old_code_read(job->image, &outliner->scratch, &outliner->old, error))
    return false;
  vector_each (function, &outliner->old.functions)
    consider(outliner, function->address, function->size);
  return true;
}

static struct outlined_function describe(const struct outliner *outliner,
                                         const struct outline *head, struct bytes encoded) {
  uint32_t name =
      function_name_hash(&outliner->names, old_code_named_at(&outliner->old, head->address));
  return (struct outlined_function){
      head->address, head->size, name ? name : function_name_hash(&outliner->names, head->address),
      encoded};
}

static uint64_t weigh(void *context, size_t item) {
  const struct outliner *outliner = context;
  return outliner->ranges.items[item].size;
}

static void request_outlines(void *context, size_t first, size_t count, struct buffer *out) {
  const struct outliner *outliner = context;
  struct arena scratch = {0};
  struct buffer code = {.arena = &scratch};
  for (size_t i = first; outliner->old.output && i < first + count; i++)
    old_code_append(&outliner->old, outliner->ranges.items[i], &code);
  struct outline_request request = {
      outliner->job->name, {outliner->ranges.items + first, count, 0}, buffer_bytes(&code)};
  record_pack(&outline_request_type, &request, out);
  arena_release(&scratch);
}

static bool accept_outlines(void *context, size_t first, size_t count, struct bytes packed,
                            struct error *error) {
  (void)first, (void)count;
  struct outliner *outliner = context;
  struct outline_reply reply;
  if (!record_unpack(&outline_reply_type, packed, outliner->arena, &reply, error))
    return false;
  for (struct cursor cursor = cursor_over(reply.outlines, "outlines"); cursor_left(&cursor);) {
    struct bytes encoded = cursor_counted(&cursor);
    struct outline head;
    if (!outline_peek(encoded, &head))
      return fail(error, "a worker sent a damaged outline");
    vector_push(outliner->arena, outliner->functions, describe(outliner, &head, encoded));
  }
  return true;
}

// A function without an outline only goes unmatched.
static void give_up(void *context, size_t item) {
  (void)context, (void)item;
}

bool outline_image(const struct outline_job *job, struct arena *arena,
                   outlined_function_vector *functions, struct error *error) {
  struct outliner outliner = {.job = job, .arena = arena, .functions = functions};
  outliner.names = function_names(job->image, &outliner.scratch);
  bool done = list_functions(&outliner, error);
  struct work work = {TASK_OUTLINE,     outliner.ranges.count, &outliner, weigh,
                      request_outlines, accept_outlines,       give_up};
  done = done && pool_run(job->workers, &work, NULL, error);
  vector_sort(functions);
  arena_release(&outliner.scratch);
  return done;
}

static uint64_t address_if_not_outlined(const void *context, uint64_t address) {
  const outlined_function_vector *functions = context;
  return outlined_function_around(functions, address) ? 0 : address;
}

// The file may have been replaced since it was found.
static bool holds_the_build(const struct recording *recording, const struct outline_job *job) {
  struct address_map map = {.original_build_id = job->image->build_id,
                            .original_digest = job->name.digest};
  const struct section *section = image_section_named(job->image, ADDRESS_MAP_SECTION);
  struct error ignored;
  if (section && !address_map_parse_header(section->bytes, &map, &ignored))
    return false;
  return recording->build_id.size ? same_build_id(recording->build_id, map.original_build_id)
                                  : digest_equal(recording->digest, map.original_digest);
}

bool outline_recording(const struct recording *recording, struct pool_client *workers,
                       struct arena *arena, outlined_function_vector *functions,
                       struct error *error) {
  *functions =
      (outlined_function_vector){recording->functions.items, recording->functions.count, 0};
  struct image image;
  const char *path = recording->build_path ? recording->build_path : recording->output_path;
  if (!workers || recording->space != SPACE_ADDRESSES || !path)
    return true;
  if (!image_open(path, &image, error))
    return !is_mishap(error->cause) || fail_within(error, "%s", path);
  struct counts rest = counts_remap(recording->counts, address_if_not_outlined, functions, arena);
  struct outline_job job = {workers, &image, {.path = path}, &rest};
  bool done = file_digest(image.file.descriptor, &job.name.digest, error);
  if (done && !counts_empty(&rest) && holds_the_build(recording, &job))
    done = outline_image(&job, arena, functions, error);
  image_close(&image);
  return done || fail_within(error, "%s", path);
}

bool add_outlines(struct profile *profile, struct pool_client *workers, struct error *error) {
  vector_each (each, &profile->recordings) {
    struct recording *recording = *each;
    outlined_function_vector functions;
    if (!outline_recording(recording, workers, &recording->arena, &functions, error))
      return false;
    recording->functions = functions;
    recording_settle(recording);
  }
  return true;
}

void add_fall_throughs(const struct outline *outline, const count_vector *ranges,
                       struct arena *arena, count_vector *edges) {
  count_vector own;
  vector_slice(&own, ranges, outline->address, outline->address + outline->size);
  if (!own.count)
    return;
  uint64_t *changes = arena_new_array(arena, uint64_t, outline->blocks.count);
  vector_each (range, &own) {
    uint32_t first = outline_block_around(outline, range->from);
    uint32_t last = outline_block_around(outline, range->to);
    if (last != NO_INDEX && first < last) {
      changes[first] += range->count;
      changes[last] -= range->count;
    }
  }
  uint64_t passing = 0;
  for (size_t i = 0; i + 1 < outline->blocks.count; i++) {
    const struct outline_block *block = &outline->blocks.items[i];
    passing += changes[i];
    if (passing)
      vector_push(arena, edges,
                  (struct count){outline->address + block->last, outline->address + block[1].offset,
                                 passing});
  }
}
