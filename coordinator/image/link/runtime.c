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
  struct start_hook hook;
  uint64_t counters;
  uint64_t counters_size;
  uint64_t front;
};

// The build leaves a list empty if it has no compiler for it. The last byte is not code.
static const uint8_t x86_64_code[] = {
#include "coordinator/image/link/runtime/x86_64.inc"
    0};
static const uint8_t aarch64_code[] = {
#include "coordinator/image/link/runtime/aarch64.inc"
    0};

static const struct {
  uint16_t machine;
  struct bytes code;
} runtimes[] = {
    {EM_X86_64, {x86_64_code, sizeof x86_64_code - 1}},
    {EM_AARCH64, {aarch64_code, sizeof aarch64_code - 1}},
};

static struct bytes code_for(uint16_t machine) {
  for (size_t i = 0; i < COUNT_OF(runtimes); i++)
    if (runtimes[i].machine == machine)
      return runtimes[i].code;
  return (struct bytes){0};
}

// Its parameters follow the code.
static bool write_runtime(const struct chunk *chunk, int file, struct error *error) {
  static const enum environment_place environment_places[] = {
      [START_AS_ENTRY] = ENVIRONMENT_ON_STACK,
      [START_AS_INIT] = ENVIRONMENT_IN_ARGUMENTS,
      [START_AS_BARE_INIT] = ENVIRONMENT_IN_PROC,
  };
  const struct runtime *runtime = chunk->context;
  uint64_t origin = chunk->address + runtime->code.size;
  struct runtime_parameters parameters = {
      .start = (int64_t)(chunk->address - origin),
      .next = runtime->hook.next ? (int64_t)(runtime->hook.next - origin) : 0,
      .front = (int64_t)(runtime->front - origin),
      .counters = (int64_t)(runtime->counters - origin),
      .counters_size = runtime->counters_size,
      .environment_place = environment_places[runtime->hook.kind],
  };
  return file_write_at(file, chunk->offset, runtime->code, error) &&
         file_write_at(file, chunk->offset + runtime->code.size,
                       (struct bytes){(uint8_t *)&parameters, sizeof parameters}, error);
}

bool plan_runtime(struct linker *linker, struct chunk *chunk, struct error *error) {
  struct runtime *runtime = linker->runtime = arena_new(linker->arena, struct runtime);
  runtime->code = code_for(linker->target->machine);
  if (!runtime->code.size) {
    error_set(error,
              "this bfarm was built without a compiler for %s, so it cannot instrument such files; "
              "install a cross gcc, or clang and lld, and build it again",
              machine_for(linker->target->machine)->name);
    return refuse(linker, error);
  }
  chunk->size = runtime->code.size + sizeof(struct runtime_parameters);
  chunk->write = write_runtime;
  chunk->context = runtime;
  return output_start_with(linker->output, chunk, &runtime->hook, error) || refuse(linker, error);
}

// Whole pages of zeros, over which the runtime maps the counts file. The kernel would round the
// size up by itself, but qemu refuses part of a page above 4 KiB.
bool plan_counters(struct linker *linker, struct chunk *chunk, struct error *error) {
  (void)error;
  struct runtime *runtime = linker->runtime;
  chunk->alignment = machine_for(linker->target->machine)->largest_page;
  runtime->counters = output_next_address(linker->output, chunk);
  vector_each (copy, &linker->copies) {
    copy->addresses[PIECE_COUNTERS] = runtime->counters + chunk->size;
    chunk->size += (uint64_t)copy->fragment->counter_count * COUNTER_SIZE;
  }
  runtime->counters_size = chunk->size = align_up(chunk->size, chunk->alignment);
  return true;
}

bool plan_counts_front(struct linker *linker, struct chunk *chunk, struct error *error) {
  const struct link_job *job = linker->job;
  linker->runtime->front = output_next_address(linker->output, chunk);
  counted_function_vector functions = {0};
  vector_each (copy, &linker->copies) {
    const struct fragment *fragment = copy->fragment;
    vector_push(&linker->contents, &functions,
                {fragment->description, fragment->counter_count, fragment->tally_sites});
  }
  return counts_front_build(&(struct counts_origin){job->image, job->digest, job->path}, &functions,
                            &linker->contents, &chunk->bytes, error);
}
