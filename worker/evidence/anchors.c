#include "worker/evidence/anchors.h"

static bool is_anchored(const struct anchored *anchored, const struct step *step) {
  return anchored->known & REGISTER_BIT(step->base) && step->index == STEP_NOTHING;
}

static void take_anchor_step(struct anchored *anchored, const struct step *step) {
  if (step->kind == STEP_STORE || step->result > STEP_TEMPORARY)
    return;
  bool is_sum = step->kind == STEP_SUM && is_anchored(anchored, step);
  // One that is moved by a word in place is stepping through an array.
  bool moves_on = step->result == step->base && step->offset == sizeof(uint64_t) &&
                  !(anchored->pages & REGISTER_BIT(step->base));
  anchored->addresses[step->result] =
      (is_sum ? anchored->addresses[step->base] : 0) + (uint64_t)step->offset;
  anchored->known &= ~REGISTER_BIT(step->result);
  anchored->pages &= ~REGISTER_BIT(step->result);
  anchored->pages |= step->kind == STEP_PAGE ? REGISTER_BIT(step->result) : 0;
  anchored->known |=
      (is_sum && !moves_on) || step->kind == STEP_PAGE ? REGISTER_BIT(step->result) : 0;
}

static void pass_control(struct anchors *anchors, const struct target *target,
                         const struct instruction *instruction) {
  if (is_call(instruction))
    anchors->now.known &= ~target->call_clobbered;
  else if (instruction->kind == KIND_BRANCH && (anchors->now.known || anchors->branched.known))
    anchors->branched = anchors->now;
  else if (ends_block(instruction) && (anchors->now.known || anchors->branched.known))
    anchors->now = anchors->branched;
}

void follow_anchors(struct anchors *anchors, struct input *input,
                    const struct scanned_region *region, const struct instruction *instruction,
                    struct steps *anchored) {
  anchored->count = 0;
  struct anchored *now = &anchors->now;
  const struct target *target = input->target;
  const uint8_t *code = code_in(region, instruction);
  if (instruction->address != anchors->next)
    now->known = 0;
  anchors->next = end_of(instruction);
  pass_control(anchors, target, instruction);
  if (!now->known && instruction->use != USE_PAGE && !target->steps->uses_thread_pointer(code))
    return;
  struct steps steps;
  input_list_plain_steps(input, code, instruction, &steps);
  for (const struct step *step = steps.items; step < steps.items + steps.count; step++) {
    bool forms_another =
        step->kind == STEP_SUM && step->offset && !(now->pages & REGISTER_BIT(step->base));
    if ((forms_another || (step->kind == STEP_LOAD && step->size == sizeof(uint64_t))) &&
        is_anchored(now, step)) {
      struct step *found = &anchored->items[anchored->count++];
      *found = *step;
      found->offset += (int64_t)now->addresses[step->base];
    }
    take_anchor_step(now, step);
  }
  now->known &= ~steps.spoiled & MACHINE_REGISTERS;
}
