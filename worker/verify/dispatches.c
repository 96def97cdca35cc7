// The guards of a dispatch, and its load from the clone.
#include "worker/verify/execution.h"

static const struct mapped_clone *clone_of(const struct execution *execution) {
  const struct run *run = execution->run;
  return run->kind == RUN_DISPATCH ? clone_for_load(execution->check, run->original) : NULL;
}

static bool is_right_guard(const struct execution *execution, const struct mapped_clone *clone,
                           enum meaning_condition condition) {
  const struct meaning *comparison = &execution->comparison;
  struct meaning load = lift(execution->check, &execution->original);
  struct content limit = execution->compared_with;
  // A guard of the base, which may have had to fetch it from the stack first.
  if ((condition == WHEN_EQUAL || condition == WHEN_NOT_EQUAL) && limit.kind == CONTENT_CONSTANT &&
      clone->base && limit.number == clone->base)
    return true;
  if (comparison->kind != MEANS_COMPARE || limit.kind != CONTENT_CONSTANT)
    return false;
  if (condition == WHEN_NOT_BELOW || condition == WHEN_BELOW)
    return comparison->first == load.second && comparison->size >= load.index_size &&
           limit.number <= clone->count;
  return condition != WHEN_OTHER && comparison->first == load.first &&
         comparison->size == sizeof(uint64_t) && limit.number + load.value == clone->table;
}

bool execute_guard(struct execution *execution, const struct meaning *meaning) {
  struct check *check = execution->check;
  const struct mapped_clone *clone = clone_of(execution);
  if (!clone || check->inlined_at || execution->has_done_original ||
      !is_right_guard(execution, clone, meaning->condition))
    return reject_meaning(execution, "a guard does not test what the cloned table needs");
  uint64_t way_out = meaning->value;
  // A guard that cannot reach its way out passes over a jump to it instead.
  if (meaning->condition == WHEN_EQUAL || meaning->condition == WHEN_BELOW) {
    struct decoded jump = decode_new(check, execution->next);
    if (jump.is.kind != KIND_JUMP || after(&jump) != meaning->value)
      return reject_meaning(execution, "a guard does not test what the cloned table needs");
    way_out = jump.is.target;
    execution->next = meaning->value;
  }
  struct decoded detour = decode_new(check, way_out);
  bool is_detour = way_out >= check->verifier->new_start && detour.is.kind == KIND_JUMP;
  if ((is_detour ? detour.is.target : way_out) != clone->load || patch_over(check, clone->load))
    return reject_meaning(execution, "a guard does not lead to the original dispatch");
  return check_resumable(execution, clone->load, 0);
}

// All that may follow in the run is the addition, and the jump if the original load was one.
// check_table() holds them to the original's.
static bool pass_addition(struct execution *execution, const struct meaning *old,
                          const struct meaning *load) {
  struct check *check = execution->check;
  const struct run *run = execution->run;
  bool is_right = load->first == old->first && load->result != load->first &&
                  (load->result == old->result || load->result == old->second);
  for (unsigned i = 0; is_right && i < 1U + execution->has_left; i++) {
    struct decoded next = decode_new(check, execution->next);
    struct meaning meaning = lift(check, &next);
    uint8_t result = execution->has_left ? load->result : old->result;
    is_right =
        (i ? meaning.kind == MEANS_JUMP : meaning.kind == MEANS_SUM && meaning.result == result) &&
        !(effects_of_decoded(check, &next).writes & REGISTER_BIT(FLAGS_REGISTER)) &&
        check_unwind_state(check, next.is.address, run->original, 0);
    execution->next = after(&next);
  }
  return (is_right && execution->next == run->address + run->size) ||
         reject_meaning(execution, "the load is not that of the original dispatch");
}

bool execute_table_load(struct execution *execution, const struct meaning *meaning) {
  struct table_access access = {clone_of(execution),
                                lift(execution->check, &execution->original),
                                *meaning,
                                after(&execution->original),
                                execution->run->address + execution->run->size,
                                !register_is_intact(execution, MEANING_FLAGS)};
  const struct meaning *old = &access.old_load;
  // A clone of distances stands for pointers, so the run goes on to add the table's address.
  bool adds = old->size == sizeof(uint64_t) && meaning->size != old->size;
  access.new_next = adds ? execution->next : access.new_next;
  if (!access.clone || old->kind != MEANS_TABLE_LOAD || (old->result != meaning->result && !adds) ||
      old->second != meaning->second || !register_is_intact(execution, meaning->second) ||
      old->index_size != meaning->index_size || old->is_index_signed != meaning->is_index_signed ||
      (old->first == MEANING_NO_REGISTER && old->value != access.clone->table))
    return reject_meaning(execution, "the load is not that of the original dispatch");
  struct content base = register_value(execution, meaning->first);
  if (base.kind == CONTENT_ON_ENTRY && base.number == old->first)
    base = (struct content){CONTENT_CONSTANT, .number = access.clone->table - old->value};
  // Each inlined instance of a dispatch has a clone of its own.
  uint64_t offset = base.number + meaning->value - execution->check->function->tables;
  while (access.clone->offset != offset && access.clone != vector_last(&execution->check->clones) &&
         access.clone[1].load == access.clone->load && access.clone[1].table == access.clone->table)
    access.clone++;
  if (base.kind != CONTENT_CONSTANT || access.clone->offset != offset)
    return reject_meaning(execution, "the load does not read the cloned table");
  execution->has_left = old->result == MEANING_NO_REGISTER;
  return (!adds || pass_addition(execution, old, meaning)) &&
         mark_original_done(execution, old->result) && check_table(execution->check, &access) &&
         (!execution->has_left ||
          check_resumable(execution, after(&execution->original), ALL_REGISTERS));
}
