// The chunks by which an instrumented output counts: the runtime (worker/runtime), the counters,
// and the front of the counts file. The runtime is entered at its first byte, and has left the
// stack before the image's own code runs.
#include "common/elf/machine.h"
#include "common/profile/counts_file.h"
#include "common/profile/runtime_parameters.h"
#include "coordinator/image/link/linker.h"

enum {
  COUNTER_SIZE = sizeof(uint64_t),
};

struct runtime {
  struct bytes code;
  uint64_t origin; // The address of the parameters, which follow the code.
  struct runtime_parameters parameters;
};

static int64_t distance_to(const struct runtime *runtime, uint64_t address) {
  return (int64_t)(address - runtime->origin);
}

static bool write_runtime(const struct chunk *chunk, int file, struct error *error) {
  const struct runtime *runtime = chunk->context;
  struct bytes parameters = {(const uint8_t *)&runtime->parameters, sizeof runtime->parameters};
  return file_write_at(file, chunk->offset, runtime->code, error) &&
         file_write_at(file, chunk->offset + runtime->code.size, parameters, error);
}

// Programs and loaders start the runtime through their entry point. Libraries do so through
// DT_INIT, which runs before their constructors and needs no relocation. Only glibc is known to
// pass it argc, argv and envp.
static bool run_first(struct linker *linker, struct chunk *chunk) {
  const struct image *image = linker->job->image;
  struct runtime_parameters *parameters = &linker->runtime->parameters;
  uint64_t next = 0;
  if (starts_at_entry(linker->output)) {
    next = image->header.e_entry;
    if (!next)
      return fail(linker->error, "it is a program without an entry point");
    chunk->is_entry = true;
    parameters->environment_place = ENVIRONMENT_ON_STACK;
  } else {
    if (!can_set_tag(linker->output, DT_INIT))
      return fail(linker->error, "its dynamic section has no room for an initializer");
    image_dynamic_value(image, DT_INIT, &next);
    chunk->tag = DT_INIT;
    parameters->environment_place =
        is_linked_with_glibc(image) ? ENVIRONMENT_IN_ARGUMENTS : ENVIRONMENT_IN_PROC;
  }
  parameters->next = next ? distance_to(linker->runtime, next) : 0;
  return true;
}

bool plan_runtime(struct linker *linker, struct chunk *chunk) {
  struct runtime *runtime = linker->runtime = arena_new(linker->arena, struct runtime);
  runtime->code = linker->target->runtime;
  if (!runtime->code.size) {
    error_set(linker->error,
              "this bfarm was built without a compiler for %s, so it cannot instrument such files; "
              "install a cross gcc, or clang and lld, and build it again",
              machine_for(linker->target->machine)->name);
    return refuse(linker);
  }
  runtime->origin = output_next_address(linker->output, chunk) + runtime->code.size;
  runtime->parameters.start = -(int64_t)runtime->code.size;
  chunk->size = runtime->code.size + sizeof runtime->parameters;
  chunk->write = write_runtime;
  chunk->context = runtime;
  return run_first(linker, chunk) || refuse(linker);
}

// Whole pages of zeros, over which the runtime maps the counts file. The kernel would round the
// size up by itself, but qemu refuses part of a page above 4 KiB.
bool plan_counters(struct linker *linker, struct chunk *chunk) {
  struct runtime *runtime = linker->runtime;
  chunk->alignment = machine_for(linker->target->machine)->largest_page;
  uint64_t address = output_next_address(linker->output, chunk);
  vector_each (copy, &linker->copies) {
    copy->addresses[PIECE_COUNTERS] = address + chunk->size;
    chunk->size += (uint64_t)copy->fragment->counter_count * COUNTER_SIZE;
  }
  // One more counts the starts.
  chunk->size = align_up(chunk->size + COUNTER_SIZE, chunk->alignment);
  runtime->parameters.counters = distance_to(runtime, address);
  runtime->parameters.counters_size = chunk->size;
  return true;
}

bool plan_counts_front(struct linker *linker, struct chunk *chunk) {
  const struct link_job *job = linker->job;
  linker->runtime->parameters.front =
      distance_to(linker->runtime, output_next_address(linker->output, chunk));
  counted_function_vector functions = {0};
  vector_each (copy, &linker->copies) {
    const struct fragment *fragment = copy->fragment;
    vector_push(&linker->contents, &functions,
                {fragment->description, fragment->counter_count, fragment->tally_sites});
  }
  return counts_front_build(&(struct counts_origin){job->image, job->digest, job->path}, &functions,
                            &linker->contents, &chunk->bytes, linker->error);
}
