// The requests that a pipeline sends to workers, and what it does with the replies. Replies arrive
// in any order and for shards of any size, so each stage ends by sorting what it has gathered.
#include "coordinator/image/image_work.h"

enum {
  // Scanning is this many times quicker than rewriting, and its shards are longer to match.
  SCAN_SPEED = 16,
  DATA_SHARE = 8, // About so small a part of an image is data, which the first item includes.
  COST_OF_A_FUNCTION = 64, // In bytes of code.
};

struct scanning {
  struct image_work *work;
  index_vector crashed; // Regions that the decoder could not get through.
  address_vector callees;
  reference_vector *found;
  variable_use_vector variables;
  index_vector readers; // If there are any, they are the items.
  bool blind;           // Items are those of `crashed`.
};

static uint64_t weigh_scan(void *context, size_t item) {
  const struct scanning *scanning = context;
  uint64_t data = item ? 0 : scanning->work->job->image->file.bytes.size / DATA_SHARE;
  return 1 + (scanning->work->regions.items[item].size + data) / SCAN_SPEED;
}

static void request_scan(void *context, size_t first, size_t count, struct buffer *request) {
  const struct scanning *scanning = context;
  struct scan_request scan = {
      .image = scanning->work->job->name, .blind = scanning->blind, .callees = scanning->callees};
  if (scanning->readers.count) {
    scan.readers = (index_vector){scanning->readers.items + first, count, 0};
    scan.assignments = scanning->variables;
  } else {
    scan.first = scanning->blind ? scanning->crashed.items[first] : (uint32_t)first;
    scan.count = (uint32_t)count;
  }
  record_pack(&scan_request_type, &scan, request);
}

static bool accept_scan(void *context, size_t first, size_t count, struct bytes packed,
                        struct error *error) {
  struct scanning *scanning = context;
  (void)first;
  (void)count;
  struct arena scratch = {0};
  struct scan_reply reply;
  bool unpacked = record_unpack(&scan_reply_type, packed, &scratch, &reply, error);
  struct image_work *work = scanning->work;
  if (unpacked) {
    vector_append(work->arena, scanning->found, reply.references.items, reply.references.count);
    vector_append(work->arena, &work->findings, reply.findings.items, reply.findings.count);
    vector_append(work->arena, &scanning->variables, reply.variables.items, reply.variables.count);
  }
  arena_release(&scratch);
  return unpacked;
}

static void give_up_scan(void *context, size_t item) {
  struct scanning *scanning = context;
  scanning->work->regions.items[item].skip = SKIP_WORKER_CRASH;
  vector_push(scanning->work->arena, &scanning->crashed, (uint32_t)item);
}

static void normalize_references(reference_vector *references) {
  vector_sort(references);
  size_t kept = 0;
  for (size_t first = 0, end = 0; first < references->count; first = end) {
    while (end < references->count &&
           references->items[end].target == references->items[first].target)
      end++;
    reference_vector same = {references->items + first, end - first, 0};
    if (same.count > 1) {
      vector_sort_by(&same, kind);
      vector_sort_by(&same, source);
    }
    vector_each (reference, &same)
      if (!kept || memcmp(reference, &references->items[kept - 1], sizeof *reference) != 0)
        references->items[kept++] = *reference;
  }
  references->count = kept;
}

// A split-off part may start by reading scratch too, but it is only ever jumped to.
static bool may_be_called(const reference_vector *references, uint64_t address) {
  reference_vector own;
  vector_slice(&own, references, address, address + 1);
  vector_each (reference, &own)
    if (reference->kind == REFERENCE_CALL || reference->kind == REFERENCE_ADDRESS ||
        reference->kind == REFERENCE_POINTER || reference->kind == REFERENCE_EXPORT ||
        reference->kind == REFERENCE_FIXED)
      return true;
  return false;
}

static bool passes_scratch(const reference_vector *references) {
  vector_each (reference, references)
    if (reference->kind == REFERENCE_SCRATCH &&
        (reference->source || may_be_called(references, reference->target)))
      return true;
  return false;
}

static void index_counts(struct image_work *work) {
  struct counts counts = work->job->counts ? *work->job->counts : (struct counts){0};
  for (size_t i = 0; i < COUNT_VECTORS; i++)
    work->count_directories[i] = vector_directory(work->arena, counts_vector(&counts, i));
}

void announce_image(struct pool_client *workers, const struct image_name *name) {
  struct arena scratch = {0};
  struct scan_request empty = {.image = *name};
  struct scan_reply reply;
  struct exchange exchange = {&scratch, &scan_request_type, &empty, &scan_reply_type, &reply};
  struct error ignored;
  pool_ask(workers, TASK_SCAN, exchange, NULL, &ignored);
  arena_release(&scratch);
}

static uint64_t weigh_reader(void *context, size_t item) {
  const struct scanning *scanning = context;
  return 1 + scanning->work->regions.items[scanning->readers.items[item]].size / SCAN_SPEED;
}

// Addresses of code are followed through one variable, by scanning those again that may read it.
static bool scan_readers(struct scanning *scanning, struct error *error) {
  struct image_work *work = scanning->work;
  scanning->blind = false;
  scanning->readers = match_variables(work, &scanning->variables);
  const struct work scan = {
      TASK_SCAN, scanning->readers.count, scanning, weigh_reader, request_scan, accept_scan, NULL};
  return pool_run(work->workers, &scan, &work->retries, error);
}

bool survey_in_workers(struct image_work *work, struct error *error) {
  struct survey_reply survey;
  struct exchange exchange = {work->arena, &survey_request_type,
                              &(struct survey_request){work->job->name}, &survey_reply_type,
                              &survey};
  if (!pool_ask(work->workers, TASK_SURVEY, exchange, &work->retries, error))
    return false;
  work->refusal = survey.refusal;
  work->refusal_code = survey.refusal_code < REASON_COUNT ? survey.refusal_code : REASON_REFUSED;
  work->regions = survey.regions;
  work->references = survey.references;
  work->findings = survey.findings;
  work->loader_search = survey.loader_search;
  struct scanning scanning = {.work = work, .found = &work->references};
  const struct work scan = {TASK_SCAN,    work->regions.count, &scanning,   weigh_scan,
                            request_scan, accept_scan,         give_up_scan};
  if (!pool_run(work->workers, &scan, &work->retries, error))
    return false;
  scanning.blind = true;
  const struct work rescan = {
      TASK_SCAN, scanning.crashed.count, &scanning, NULL, request_scan, accept_scan, NULL};
  if (!pool_run(work->workers, &rescan, &work->retries, error) || !scan_readers(&scanning, error))
    return false;
  normalize_references(&work->references);
  work->passes_scratch = passes_scratch(&work->references);
  apply_findings(work);
  index_counts(work);
  return true;
}

static bool is_start_or_gate(const struct fragment *fragment, const struct entry *entry) {
  return entry->address <= fragment->address ||
         entry->address >= fragment->address + fragment->size;
}

// As .fini, which a tag names, and which may directly follow the last function.
static bool starts_section(const struct image_work *work, uint64_t address) {
  const struct section *section = image_section_at(work->job->image, address);
  return section && section->header.sh_addr == address;
}

// Such a function may be a template that the program copies, with the distances of its calls.
static bool has_named_end(const struct image_work *work, const struct region *region) {
  uint64_t end = region->address + region->size;
  if (region_at(&work->regions, end) != NO_INDEX)
    return false;
  reference_vector references;
  vector_slice(&references, &work->references, end, end + 1);
  vector_each (reference, &references) {
    bool is_stored = reference->kind == REFERENCE_POINTER || reference->kind == REFERENCE_FIXED ||
                     reference->kind == REFERENCE_EXPORT;
    if (reference->kind == REFERENCE_ADDRESS || (is_stored && !starts_section(work, end)))
      return true;
  }
  return false;
}

// A function that is skipped or read keeps its bytes, and one that is copied lists its own calls.
static bool may_change(const struct image_work *work, const struct reference *call) {
  uint32_t index = region_at(&work->regions, call->source);
  if (index == NO_INDEX || work->is_planned[index] || work->regions.items[index].skip)
    return false;
  const struct region *region = &work->regions.items[index];
  reference_vector inward;
  vector_slice(&inward, &work->references, region->address + 1, region->address + region->size);
  vector_each (reference, &inward)
    if (reference->kind != REFERENCE_JUMP && reference->kind != REFERENCE_TABLE)
      return false;
  return !has_named_end(work, region);
}

bool find_old_calls(struct image_work *work, struct error *error) {
  if (!switch_on(&work->job->recipe, SWITCH_RETARGET_CALLS))
    return true;
  struct scanning scanning = {.work = work, .found = &work->old_calls};
  vector_each (fragment, &work->fragments)
    vector_each (entry, &fragment->entries)
      if (is_start_or_gate(fragment, entry))
        vector_push(work->arena, &scanning.callees, entry->address);
  vector_sort(&scanning.callees);
  const struct work scan = {TASK_SCAN,    scanning.callees.count ? work->regions.count : 0,
                            &scanning,    weigh_scan,
                            request_scan, accept_scan,
                            NULL};
  if (!pool_run(work->workers, &scan, &work->retries, error))
    return false;
  // Replies arrive in any order, and the build-id depends on that of the patches.
  vector_sort_by(&work->old_calls, source);
  size_t kept = 0;
  vector_each (call, &work->old_calls)
    if (may_change(work, call))
      work->old_calls.items[kept++] = *call;
  work->old_calls.count = kept;
  return true;
}

struct counts counts_of_region(const struct image_work *work, const struct region *region) {
  if (!uses_profile(&work->job->recipe) || !work->job->counts)
    return (struct counts){0};
  struct counts counts = *work->job->counts;
  for (size_t i = 0; i < COUNT_VECTORS; i++) {
    count_vector *vector = counts_vector(&counts, i);
    if (!vector->count)
      continue;
    size_t first = directory_lower_bound(&work->count_directories[i], vector, region->address);
    size_t end =
        directory_lower_bound(&work->count_directories[i], vector, region->address + region->size);
    *vector = (count_vector){end > first ? vector->items + first : NULL, end - first, 0};
  }
  return counts;
}

struct function_task task_for(const struct image_work *work, uint32_t index) {
  const struct region *region = &work->regions.items[index];
  uint64_t end = region->address + region->size;
  uint64_t gap = index + 1 < work->regions.count ? region[1].address - end : LONGEST_PATCH;
  struct function_task task = {.region = *region,
                               .gap = (uint32_t)min_u64(gap, LONGEST_PATCH),
                               .counts = counts_of_region(work, region),
                               .written = work->findings,
                               .passes_scratch = work->passes_scratch,
                               .diverts_signals = work->diverts_signals};
  vector_slice(&task.references, &work->references, region->address, end + task.gap);
  vector_each (reference, &task.references)
    task.passes_scratch |= reference->kind == REFERENCE_SCRATCH_RESULT && reference->target < end;
  return task;
}

static struct function_task task_with_callees(const struct image_work *work, uint32_t index,
                                              struct arena *arena) {
  struct function_task task = task_for(work, index);
  task.price = work->price;
  if (work->callees)
    vector_each (callee, &work->callees[index])
      vector_push(arena, &task.callees, task_for(work, region_at(&work->regions, *callee)));
  return task;
}

static uint64_t weigh_rewrite(void *context, size_t item) {
  const struct image_work *work = context;
  return COST_OF_A_FUNCTION + work->regions.items[work->planned.items[item]].size;
}

static void request_rewrite(void *context, size_t first, size_t count, struct buffer *out) {
  const struct image_work *work = context;
  struct arena scratch = {0};
  struct rewrite_request request = {
      .image = work->job->name, .recipe = work->job->recipe, .left_alone = work->left_alone};
  for (size_t i = first; i < first + count; i++)
    vector_push(&scratch, &request.functions,
                task_with_callees(work, work->planned.items[i], &scratch));
  record_pack(&rewrite_request_type, &request, out);
  arena_release(&scratch);
}

static bool accept_rewrite(void *context, size_t first, size_t count, struct bytes packed,
                           struct error *error) {
  struct image_work *work = context;
  struct rewrite_reply reply;
  if (!record_unpack(&rewrite_reply_type, packed, work->arena, &reply, error))
    return false;
  if (reply.fragments.count != count)
    return fail(error, "a worker sent %zu fragments for %zu functions", reply.fragments.count,
                count);
  for (size_t i = 0; i < count; i++)
    if (reply.fragments.items[i].address !=
        work->regions.items[work->planned.items[first + i]].address)
      return fail(error, "a worker sent the fragment of another function");
  vector_append(work->arena, &work->fragments, reply.fragments.items, count);
  return true;
}

static void give_up_rewrite(void *context, size_t item) {
  struct image_work *work = context;
  const struct region *region = &work->regions.items[work->planned.items[item]];
  vector_push(work->arena, &work->fragments,
              {.address = region->address, .size = region->size, .skip = SKIP_WORKER_CRASH});
}

static finding_vector list_left_alone(const struct image_work *work) {
  finding_vector ranges = {0};
  vector_each (region, &work->regions) {
    if (!region->skip)
      continue;
    if (!ranges.count || !region[-1].skip)
      vector_push(work->arena, &ranges, {.start = region->address});
    vector_last(&ranges)->end = region->address + region->size;
  }
  return ranges;
}

bool rewrite_in_workers(struct image_work *work, struct error *error) {
  work->left_alone = list_left_alone(work);
  const struct work rewrite = {TASK_REWRITE,    work->planned.count, work,           weigh_rewrite,
                               request_rewrite, accept_rewrite,      give_up_rewrite};
  vector_reserve(work->arena, &work->fragments, work->planned.count);
  if (!pool_run(work->workers, &rewrite, &work->retries, error))
    return false;
  work->planned.count = 0;
  vector_sort(&work->fragments);
  return true;
}
