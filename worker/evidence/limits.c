// Copies lie above etext and _end, so a test against either tells them from their originals. What
// is tested may have come any way. It can only be a place in a copy if the image asks where it
// runs.
#include "worker/evidence/judge.h"

#include "common/elf/machine.h"
#include "worker/ir/target.h"

// How far the two pointers lie below the caller's frame. Zero if that is not known.
struct depths {
  int64_t stack;
  int64_t frame;
};

// One function is read in order of address.
struct reading {
  const struct step_hooks *hooks;
  struct depths depths;
  register_set frame_records; // Other registers that lead to the frame of it or of a caller.
  bool has_saved_link;
};

// A prologue stores a link register once, on the stack, and an epilogue only loads it.
static bool reads_link(struct reading *reading, const struct step *step) {
  const struct step_hooks *hooks = reading->hooks;
  if (step->kind != STEP_STORE || step->result != hooks->link_register)
    return step->base == hooks->link_register || step->index == hooks->link_register;
  bool is_again = reading->has_saved_link;
  reading->has_saved_link = true;
  return is_again || step->base != hooks->stack_pointer;
}

static bool loads_return_slot(const struct reading *reading, const struct step *step) {
  struct depths depths = reading->depths;
  return step->kind == STEP_LOAD && step->index == STEP_NOTHING &&
         step->base ==
             (depths.frame ? reading->hooks->frame_pointer : reading->hooks->stack_pointer) &&
         step->offset == (depths.frame ? depths.frame : depths.stack) - WORD;
}

// The frame pointer leads to that of the caller, and then to the return address. Collectors take it
// too, but only to learn where the stack is.
static bool walks_frames(struct reading *reading, const struct step *step) {
  if (step->kind == STEP_STORE || step->result == STEP_NOTHING)
    return false;
  register_set records = reading->frame_records;
  if (reading->depths.frame || reading->hooks->link_register != STEP_NOTHING)
    records |= REGISTER_BIT(reading->hooks->frame_pointer);
  bool is_of_record = records & REGISTER_BIT(step->base) && step->index == STEP_NOTHING;
  reading->frame_records &= ~REGISTER_BIT(step->result);
  if (is_of_record && !step->offset && step->result != reading->hooks->stack_pointer)
    reading->frame_records |= REGISTER_BIT(step->result);
  return is_of_record && step->kind == STEP_LOAD && step->offset == WORD;
}

static struct depths depths_in(const struct input *input, const struct unwind_state *state) {
  bool has_frame = state->cfa_register == machine_for(input->target->machine)->frame_pointer;
  return has_frame ? (struct depths){.frame = state->cfa_offset}
                   : (struct depths){.stack = state->cfa_offset};
}

// This serves code without unwind records.
static void follow_depths(struct reading *reading, const struct steps *steps,
                          const struct step *step) {
  const struct step_hooks *hooks = reading->hooks;
  struct depths *depths = &reading->depths;
  if ((step->kind != STEP_SUM && step->kind != STEP_DIFFERENCE) ||
      step->base != hooks->stack_pointer)
    return;
  if (step->result == hooks->frame_pointer && depths->stack == 2 * (int64_t)WORD)
    depths->frame = depths->stack;
  // A constant comes in the first step.
  int64_t amount = step->index == STEP_SECOND_TEMPORARY ? steps->items->offset : step->offset;
  if (step->result == hooks->stack_pointer)
    depths->stack += step->kind == STEP_SUM ? -amount : amount;
}

static bool has_taking_step(struct reading *reading, struct steps *steps) {
  bool has_link = reading->hooks->link_register != STEP_NOTHING;
  for (struct step *step = steps->items; step < steps->items + steps->count; step++) {
    // A pair is accessed through a copy of its base.
    if (has_link && step->base == STEP_TEMPORARY && steps->items->kind == STEP_SUM)
      step->base = steps->items->base;
    if ((has_link ? reads_link(reading, step) : loads_return_slot(reading, step)) ||
        walks_frames(reading, step))
      return true;
    follow_depths(reading, steps, step);
  }
  reading->frame_records &= ~steps->spoiled;
  return false;
}

static bool takes_return_address(struct input *input, const struct region *region,
                                 struct arena *arena) {
  const struct fde *fde = frames_find(&input->frames, region->address);
  struct unwind_table unwind;
  struct error ignored;
  bool has_rules = fde && unwind_table_read(&input->frames, fde, arena, &unwind, &ignored);
  struct reading reading = {.hooks = input->target->steps, .depths.stack = WORD};
  struct reading before_epilogue = reading;
  struct instruction instruction;
  for (uint64_t at = region->address; at < region->address + region->size;
       at = end_of(&instruction)) {
    struct bytes code = input_decode(input, at, &instruction);
    struct steps steps;
    input_list_plain_steps(input, code.data, &instruction, &steps);
    if (instruction.kind == KIND_BRANCH)
      before_epilogue = reading;
    else if (ends_block(&instruction))
      reading = before_epilogue;
    if (has_rules)
      reading.depths = depths_in(input, unwind_state_at(&unwind, at));
    if (has_taking_step(&reading, &steps))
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

// A handler is told where its signal struck. Most large programs have one, and many of them test
// data against _end, so that counts only for etext.
static bool asks_where_it_runs(const struct judge *judge, uint64_t limit) {
  return judge->slots->walks_stack ||
         (judge->slots->handles_signals && limit != judge->slots->image_end) ||
         takes_return_addresses(judge->input);
}

// With a lower bound among the data, the limit is only the end of the last array. The limits that
// glibc's loader tests its callers against are raised instead: see survey/loader.c.
void judge_limit(const struct judge *judge, const struct use *use) {
  struct input *input = judge->input;
  bool is_of_data = is_plain(&use->extent, VALUE_ADDRESS) && !use->extent.interest &&
                    use->extent.origin > input->code_start &&
                    is_variable(input, use->extent.origin);
  if (use->kind == USED_AS_BOUND && is_limit(judge->slots, amount_of(&use->pointer)) &&
      !(use->pointer.flags & IS_VARIED) && !is_of_data && !judge->slots->is_glibc_loader &&
      asks_where_it_runs(judge, amount_of(&use->pointer)))
    add_finding(judge, input->code_start, input->code_start + input->code_span, SKIP_BOUNDS_TESTED);
}
