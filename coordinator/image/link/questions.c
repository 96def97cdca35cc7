// The stubs that ask the processor each question once (common/model/questions.h), and the answers.
// Only the first instruction of a question is overwritten, so code may still jump to the others.
#include "common/unwind/states.h"
#include "coordinator/image/link/linker.h"

struct stubs {
  const struct linker *linker;
  uint64_t address;
  uint64_t answers_address;
  VECTOR(struct processor_answer) answers;
};

static uint64_t stub_address(const struct linker *linker,
                             const struct processor_question *question) {
  size_t index = (size_t)(question - linker->job->search->questions.items);
  return linker->stubs->address + index * linker->target->question_stub_size;
}

// The number of answers, if it has none yet.
static size_t answer_to(const struct stubs *stubs, const struct processor_question *question) {
  size_t index = 0;
  while (index < stubs->answers.count && stubs->answers.items[index].number != question->number)
    index++;
  return index;
}

static bool write_stubs(const struct chunk *chunk, int file, struct error *error) {
  const struct stubs *stubs = chunk->context;
  const struct linker *linker = stubs->linker;
  struct arena scratch = {0};
  struct buffer code = {.arena = &scratch};
  vector_each (question, &linker->job->search->questions)
    linker->target->write_question_stub(
        question, image_bytes_at(linker->job->image, question->address).data, chunk->address,
        stubs->answers_address + answer_to(stubs, question) * sizeof(struct processor_answer),
        &code);
  bool written = file_write_at(file, chunk->offset, buffer_bytes(&code), error);
  arena_release(&scratch);
  return written;
}

bool plan_question_stubs(struct linker *linker, struct chunk *chunk) {
  struct stubs *stubs = linker->stubs = arena_new(linker->arena, struct stubs);
  *stubs = (struct stubs){.linker = linker, .address = output_next_address(linker->output, chunk)};
  chunk->size = linker->job->search->questions.count * linker->target->question_stub_size;
  chunk->write = write_stubs;
  chunk->context = stubs;
  return true;
}

bool plan_answers(struct linker *linker, struct chunk *chunk) {
  struct stubs *stubs = linker->stubs;
  stubs->answers_address = output_next_address(linker->output, chunk);
  vector_each (question, &linker->job->search->questions)
    if (answer_to(stubs, question) == stubs->answers.count)
      vector_push(linker->arena, &stubs->answers, {.number = question->number});
  chunk->bytes = (struct bytes){(const uint8_t *)stubs->answers.items,
                                stubs->answers.count * sizeof(struct processor_answer)};
  return true;
}

void patch_questions(struct linker *linker) {
  vector_each (question, &linker->job->search->questions) {
    uint8_t jump[LONGEST_PATCH];
    size_t size = linker->target->patch_entry(
        image_bytes_at(linker->job->image, question->address).data, question->address,
        question->size, stub_address(linker, question), jump);
    if (size)
      patch_bytes(linker, NULL, PATCH_QUESTION, question->address, (struct bytes){jump, size});
  }
}

// A stub leaves the stack alone, so the state of its question holds for all of it.
static bool add_stub_frame(const struct linker *linker, const struct processor_question *question,
                           struct arena *arena, const struct frames *frames, fde_vector *added) {
  const struct fde *fde = frames_find(frames, question->address);
  struct unwind_table table;
  if (!fde)
    return true;
  if (!unwind_table_read(frames, fde, arena, &table, linker->error))
    return false;
  unwind_row_vector rows = {0};
  vector_push(arena, &rows, {0, unwind_state_at(&table, question->address)});
  struct buffer program = {.arena = arena};
  if (!unwind_program_write(&frames->cies.items[fde->cie], table.initial, &rows, &program))
    return fail(linker->error, "the unwind state at a cpuid cannot be written");
  vector_push(arena, added,
              {stub_address(linker, question), linker->target->question_stub_size, .cie = fde->cie,
               .program = buffer_bytes(&program)});
  return true;
}

bool add_stub_frames(const struct linker *linker, struct arena *arena, const struct frames *frames,
                     fde_vector *added) {
  vector_each (question, &linker->job->search->questions)
    if (!add_stub_frame(linker, question, arena, frames, added))
      return false;
  return true;
}
