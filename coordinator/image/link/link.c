#include "coordinator/image/link/link.h"

#include "common/base/parallel.h"
#include "coordinator/image/link/linker.h"

uint32_t copy_at(const struct linker *linker, uint64_t address) {
  const struct copy *copy = directory_floor(&linker->copy_directory, &linker->copies, address);
  bool holds = copy && address - copy->original < copy->fragment->size;
  return holds ? (uint32_t)(copy - linker->copies.items) : NO_INDEX;
}

bool refuse(struct linker *linker) {
  linker->linked->refusal = arena_text(linker->arena, linker->error->text);
  return false;
}

static void list_copies(struct linker *linker) {
  vector_reserve(linker->arena, &linker->copies, linker->job->fragments->count);
  vector_each (fragment, linker->job->fragments)
    if (!fragment->skip)
      vector_push(linker->arena, &linker->copies,
                  {.original = fragment->address, .fragment = fragment});
  linker->copy_directory = vector_directory(linker->arena, &linker->copies);
}

static bool choose_target(struct linker *linker) {
  const struct link_job *job = linker->job;
  const struct link_target *general = link_target_for(job->image->header.e_machine);
  if (!general)
    return fail(linker->error, "its architecture is not supported");
  struct link_target *target = arena_copy(linker->arena, general, sizeof *target);
  linker->target = target;
  return !target->adapt ||
         target->adapt(target, job->image, job->recipe, linker->arena, linker->error);
}

static bool prepare(struct linker *linker) {
  const struct link_job *job = linker->job;
  if (!choose_target(linker))
    return refuse(linker);
  list_copies(linker);
  linker->linked->pays = linker->copies.count;
  chunk_vector expected = expected_chunks(linker);
  linker->output = output_new(job->image, job->references, &expected, linker->arena, linker->error);
  return linker->output || refuse(linker);
}

static bool plan_output(void *context, struct error *error) {
  struct linker *linker = context;
  linker->error = error;

  // Order: callers go near their callees, and functions that ran before those that did not.
  if (linker->copies.count)
    order_copies(linker);

  // Place: every piece of every copy gets its address.
  if (!add_chunks(linker, chunks_of_copies))
    return false;

  // Redirect: old entries, and some old calls, are patched to lead to the copies.
  index_entries(linker);
  if (linker->copies.count || linker->index)
    patch_input(linker);

  // Describe: unwind tables, the address map and names, for old code and new, and the loader's
  // tables.
  if (!add_chunks(linker, chunks_that_describe))
    return false;
  linker->linked->pays |= !output_adds_segments(linker->output) && tables_pay(linker);
  return true;
}

static bool copy_input(void *context, struct error *error) {
  const struct linker *linker = context;
  return output_copy_input(linker->output, linker->job->output, error);
}

// Fix-ups are filled in as the copies are written, which shows those that do not reach.
static bool write_output(struct linker *linker, struct error *error) {
  struct linked *linked = linker->linked;
  file_forget_pages(&linker->job->image->file);
  if (!output_write(linker->output, &linked->map, linker->job->output, &linked->build_id, error))
    return false;
  vector_each (copy, &linker->copies)
    if (copy->is_out_of_reach)
      vector_push(linker->arena, &linked->out_of_reach, copy->original);
  return true;
}

bool may_pay_without_copies(const struct image *image, const struct recipe *recipe) {
  return any_chunk_may_pay(image, recipe) || may_tables_pay(image, recipe);
}

bool link_image(const struct link_job *job, struct arena *arena, struct linked *linked,
                struct error *error) {
  // Copying a large input takes about as long as all the planning, and needs nothing of it.
  static parallel_step *const side_by_side[] = {plan_output, copy_input, NULL};
  *linked = (struct linked){0};
  struct linker linker = {.job = job, .arena = arena, .error = error, .linked = linked};
  bool written = prepare(&linker) && parallel_steps(job->threads, side_by_side, &linker, error) &&
                 (!linked->pays || write_output(&linker, error));
  arena_release(&linker.contents);
  return written || linked->refusal;
}
