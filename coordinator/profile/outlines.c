#include "coordinator/profile/outlines.h"

#include "common/base/cursor.h"
#include "common/model/address_map.h"
#include "common/profile/names.h"

struct copy {
  uint64_t address;
  uint64_t original;
};

struct outliner {
  const struct outline_job *job;
  struct arena scratch;
  struct arena *arena;
  VECTOR(struct outline_range) ranges;
  VECTOR(struct copy) copies; // By address, if the image is an output.
  function_name_vector names;
  outlined_function_vector *functions;
};

static void consider(struct outliner *outliner, uint64_t address, uint64_t size) {
  if (outliner->job->counts) {
    struct counts own = counts_slice(outliner->job->counts, address, address + size);
    if (counts_empty(&own))
      return;
  }
  if (size)
    vector_push(&outliner->scratch, &outliner->ranges, (struct outline_range){address, size});
}

static void request_survey(void *context, size_t first, size_t count, struct buffer *request) {
  (void)first, (void)count;
  const struct outliner *outliner = context;
  record_pack(&survey_request_type, &(struct survey_request){.image = outliner->job->name},
              request);
}

static bool accept_survey(void *context, size_t first, size_t count, struct bytes packed,
                          struct error *error) {
  (void)first, (void)count;
  struct outliner *outliner = context;
  struct survey_reply reply;
  if (!record_unpack(&survey_reply_type, packed, &outliner->scratch, &reply, error))
    return false;
  vector_each (region, &reply.regions)
    if (!region->skip)
      consider(outliner, region->address, region->size);
  return true;
}

// Workers refuse to survey an output, but its own map lists the copies.
static bool list_functions(struct outliner *outliner, struct error *error) {
  const struct outline_job *job = outliner->job;
  if (!image_section_named(job->image, ADDRESS_MAP_SECTION)) {
    struct work work = {TASK_SURVEY, 1, outliner, NULL, request_survey, accept_survey, NULL};
    uint64_t retries = 0;
    return pool_run(job->workers, &work, &retries, error);
  }
  struct address_map map;
  if (!address_map_read(job->image, &outliner->scratch, &map, error))
    return false;
  vector_each (function, &map.functions) {
    const struct mapped_piece *hot = &function->pieces[PIECE_HOT];
    consider(outliner, hot->address, hot->size);
    vector_push(&outliner->scratch, &outliner->copies,
                (struct copy){hot->address, function->original});
  }
  vector_sort(&outliner->copies);
  return true;
}

static struct outlined_function describe(const struct outliner *outliner,
                                         const struct outline *head, struct bytes encoded) {
  struct outlined_function function = {
      head->address, head->size, function_name_hash(&outliner->names, head->address), encoded, 0};
  size_t index = vector_lower_bound(&outliner->copies, head->address);
  if (index < outliner->copies.count)
    function.original = outliner->copies.items[index].original;
  if (function.original && !function.name)
    function.name = function_name_hash(&outliner->names, function.original);
  return function;
}

static uint64_t weigh(void *context, size_t item) {
  const struct outliner *outliner = context;
  return outliner->ranges.items[item].size;
}

static void request_outlines(void *context, size_t first, size_t count, struct buffer *out) {
  const struct outliner *outliner = context;
  struct outline_request request = {outliner->job->name,
                                    {outliner->ranges.items + first, count, 0}};
  record_pack(&outline_request_type, &request, out);
}

static bool accept_outlines(void *context, size_t first, size_t count, struct bytes packed,
                            struct error *error) {
  (void)first, (void)count;
  struct outliner *outliner = context;
  struct outline_reply reply;
  if (!record_unpack(&outline_reply_type, packed, outliner->arena, &reply, error))
    return false;
  for (struct cursor cursor = cursor_over(reply.outlines, "outlines"); cursor_left(&cursor);) {
    struct bytes encoded = cursor_bytes(&cursor, cursor_uleb(&cursor));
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
  uint64_t retries = 0;
  done = done && (!work.count || pool_run(job->workers, &work, &retries, error));
  vector_sort(functions);
  arena_release(&outliner.scratch);
  return done;
}

static uint64_t address_if_not_outlined(const void *context, uint64_t address) {
  const outlined_function_vector *functions = context;
  return outlined_function_around(functions, address) ? 0 : address;
}

static bool is_still_the_build(const struct recording *recording, const struct outline_job *job) {
  return recording->build_id.size ? same_build_id(recording->build_id, job->image->build_id)
                                  : digest_equal(recording->digest, job->name.digest);
}

bool outline_recording(const struct recording *recording, struct pool_client *workers,
                       struct arena *arena, outlined_function_vector *functions,
                       struct error *error) {
  *functions =
      (outlined_function_vector){recording->functions.items, recording->functions.count, 0};
  struct image image;
  struct error ignored;
  if (!workers || recording->space != SPACE_ADDRESSES || !recording->build_path ||
      !image_open(recording->build_path, &image, &ignored))
    return true;
  struct counts rest = counts_remap(recording->counts, address_if_not_outlined, functions, arena);
  struct outline_job job = {workers, &image, {.path = recording->build_path}, &rest};
  bool done = file_digest(image.file.descriptor, &job.name.digest, error);
  if (done && !counts_empty(&rest) && is_still_the_build(recording, &job))
    done = outline_image(&job, arena, functions, error);
  image_close(&image);
  return done || fail_within(error, "%s", recording->build_path);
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
