// The chunks and patches by which glibc's loader gets an index of symbols: the code of
// worker/runtime/index, and one writable word for it.
#include "common/model/index_parameters.h"
#include "coordinator/image/link/linker.h"

struct index_code {
  const struct linker *linker;
  uint64_t address;
  uint64_t state;
};

bool may_get_index(const struct image *image, const struct recipe *recipe) {
  struct arena scratch = {0};
  bool may = wants_index(recipe) && is_interpreter(image, &scratch);
  arena_release(&scratch);
  return may;
}

static struct index_parameters parameters_of(const struct index_code *index, uint64_t origin) {
  const struct link_job *job = index->linker->job;
  return (struct index_parameters){
      .state = (int64_t)(index->state - origin),
      .secure = (int64_t)(job->search->secure - origin),
      .debug = (int64_t)(job->search->debug - origin),
      .constants = (int64_t)(job->search->constants - origin),
      .constants_size = job->search->constants_size,
      .is_checking = switch_on(job->recipe, SWITCH_CHECK_INDEX),
  };
}

// The search is entered at its old address, which leads on to any copy of it.
static bool write_index(const struct chunk *chunk, int file, struct error *error) {
  const struct index_code *index = chunk->context;
  const struct link_target *target = index->linker->target;
  struct bytes code = target->index_code;
  struct index_parameters parameters = parameters_of(index, chunk->address + code.size);
  uint8_t jump[LONGEST_PATCH];
  size_t size =
      target->patch_call(code.data, chunk->address, index->linker->job->search->search, jump);
  if (!size)
    return fail(error, "the index of symbols cannot reach the loader's search");
  return file_write_at(file, chunk->offset, code, error) &&
         file_write_at(file, chunk->offset, (struct bytes){jump, size}, error) &&
         file_write_at(file, chunk->offset + code.size,
                       (struct bytes){(const uint8_t *)&parameters, sizeof parameters}, error);
}

bool plan_index(struct linker *linker, struct chunk *chunk) {
  struct index_code *index = linker->index = arena_new(linker->arena, struct index_code);
  *index =
      (struct index_code){.linker = linker, .address = output_next_address(linker->output, chunk)};
  chunk->size = linker->target->index_code.size + sizeof(struct index_parameters);
  chunk->write = write_index;
  chunk->context = index;
  linker->end_of_code = index->address + chunk->size;
  return true;
}

bool plan_index_state(struct linker *linker, struct chunk *chunk) {
  linker->index->state = output_next_address(linker->output, chunk);
  chunk->size = sizeof(uint64_t);
  return true;
}

// A call that does not reach stays as it is, and searches as before.
void patch_searches(struct linker *linker) {
  vector_each (call, &linker->job->search->calls) {
    uint8_t instruction[LONGEST_PATCH];
    size_t size =
        linker->target->patch_call(image_bytes_at(linker->job->image, *call).data, *call,
                                   linker->index->address + INDEX_ENTRY_OFFSET, instruction);
    if (size)
      patch_bytes(linker, NULL, PATCH_SEARCH, *call, (struct bytes){instruction, size});
  }
}

bool add_index_frames(const struct linker *linker, struct arena *arena, struct frames *frames,
                      fde_vector *added) {
  struct frames own;
  if (!linker->index)
    return true;
  if (!frames_parse(linker->target->index_frames, linker->index->address + INDEX_FRAMES_OFFSET,
                    arena, &own, linker->error))
    return false;
  vector_each (fde, &own.fdes) {
    fde->cie += (uint32_t)frames->cies.count;
    vector_push(arena, added, *fde);
  }
  vector_append(arena, &frames->cies, own.cies.items, own.cies.count);
  return add_stub_frames(linker, arena, frames, added);
}
