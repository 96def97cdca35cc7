// Copies lie above etext and _end, so a test against either tells them from their originals. What
// is tested may have come any way. It can only be a place in a copy if the image asks where it
// runs.
#include "worker/evidence/judge.h"

#include "common/elf/machine.h"
#include "worker/ir/target.h"

// Prologues and epilogues only store and load a link register.
static bool reads_link(const struct step_hooks *hooks, const struct step *step) {
  if (step->kind == STEP_STORE && step->result == hooks->link_register)
    return step->base != hooks->stack_pointer && step->base != STEP_TEMPORARY;
  return step->base == hooks->link_register || step->index == hooks->link_register;
}

static bool loads_return_slot(const struct input *input, const struct unwind_state *state,
                              const struct step *step) {
  const struct step_hooks *hooks = input->target->steps;
  bool has_frame = state->cfa_register == machine_for(input->target->machine)->frame_pointer;
  return step->kind == STEP_LOAD && step->index == STEP_NOTHING &&
         step->base == (has_frame ? hooks->frame_pointer : hooks->stack_pointer) &&
         step->offset == state->cfa_offset - WORD;
}

static bool takes_return_address(struct input *input, const struct region *region,
                                 struct arena *arena) {
  const struct step_hooks *hooks = input->target->steps;
  const struct fde *fde = frames_find(&input->frames, region->address);
  struct unwind_table unwind;
  struct error ignored;
  if (!fde || !unwind_table_read(&input->frames, fde, arena, &unwind, &ignored))
    return false;
  struct instruction instruction;
  for (uint64_t at = region->address; at < region->address + region->size;
       at = end_of(&instruction)) {
    struct bytes code = input_decode(input, at, &instruction);
    struct steps steps = {0};
    if (instruction.kind == KIND_PLAIN)
      input_list_steps(input, code.data, &instruction, &steps);
    for (const struct step *step = steps.items; step < steps.items + steps.count; step++)
      if (hooks->link_register == STEP_NOTHING
              ? loads_return_slot(input, unwind_state_at(&unwind, at), step)
              : reads_link(hooks, step))
        return true;
  }
  return false;
}

// At the entry point, the place of a return address holds the count of arguments.
static bool takes_return_addresses(struct input *input) {
  vector_each (region, &input->regions) {
    if (input->knows_return_takers || input->has_return_takers)
      break;
    struct arena scratch = {0};
    input->has_return_takers = region->address != input->image.header.e_entry &&
                               takes_return_address(input, region, &scratch);
    arena_release(&scratch);
  }
  input->knows_return_takers = true;
  return input->has_return_takers;
}

// With a lower bound among the data, the limit is only the end of the last array.
void judge_limit(const struct judge *judge, const struct use *use) {
  struct input *input = judge->input;
  bool is_of_data = is_plain(&use->extent, VALUE_ADDRESS) && !use->extent.interest &&
                    use->extent.origin > input->code_start &&
                    is_variable(input, use->extent.origin);
  if (use->kind == USED_AS_BOUND && is_limit(judge->slots, amount_of(&use->pointer)) &&
      !(use->pointer.flags & IS_VARIED) && !is_of_data &&
      (judge->slots->walks_stack || takes_return_addresses(input)))
    add_finding(judge, input->code_start, input->code_start + input->code_span, SKIP_BOUNDS_TESTED);
}
