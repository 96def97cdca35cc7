// A signal may start unwinding at any instruction, so each is held to its original's frame
// description, and to its landing pad.
#include "common/elf/machine.h"
#include "worker/verify/check.h"

static bool read_view(struct check *check, const struct file_view *file, uint64_t address,
                      struct unwind_view *view) {
  *view = (struct unwind_view){.fde = frames_find(&file->frames, address)};
  struct error error;
  if (view->fde &&
      (!unwind_table_read(&file->frames, view->fde, check->arena, &view->table, &error) ||
       (view->fde->lsda &&
        !exception_table_read(&file->image, view->fde, check->arena, &view->exceptions, &error))))
    return reject(check, address, "%s", error.text);
  return true;
}

bool read_old_unwind(struct check *check) {
  return read_view(check, &check->verifier->input, check->function->original, &check->old_unwind);
}

static bool starts_with(struct bytes whole, struct bytes start) {
  return start.size <= whole.size && bytes_equal((struct bytes){whole.data, start.size}, start);
}

// A piece's table is read only as far as its own call sites reach.
static bool has_same_actions(const struct exception_table *old, const struct exception_table *new) {
  return starts_with(old->actions, new->actions) &&
         starts_with(old->specifications, new->specifications) &&
         starts_with(
             (struct bytes){(const uint8_t *)old->types.items, old->types.count * sizeof(uint64_t)},
             (struct bytes){(const uint8_t *)new->types.items,
                            new->types.count * sizeof(uint64_t)}) &&
         (!new->types.count || old->type_encoding == new->type_encoding);
}

// A personality routine need only read what its own compiler writes.
static bool check_table_form(struct check *check, const struct mapped_piece *piece) {
  const struct exception_table *table = &check->new_unwind.exceptions;
  if (table->has_pad_base)
    return reject(check, piece->address, "the exception table names a base for its landing pads");
  if (table->site_encoding != check->old_unwind.exceptions.site_encoding)
    return reject(check, piece->address, "the exception table encodes its call sites another way");
  vector_each (site, &table->sites)
    if (site->landing_pad && site->landing_pad - piece->address >= piece->size)
      return reject(check, site->start, "the landing pad lies outside this part of the copy");
  return true;
}

bool read_new_unwind(struct check *check) {
  const struct verifier *verifier = check->verifier;
  const struct mapped_piece *piece = &check->function->pieces[check->piece];
  if (!read_view(check, &verifier->output, piece->address, &check->new_unwind))
    return false;
  const struct fde *old = check->old_unwind.fde;
  const struct fde *new = check->new_unwind.fde;
  if (!old && !new)
    return true;
  if (!old || !new || new->address != piece->address || new->size != piece->size)
    return reject(check, piece->address, "the copy has no unwind record of its own");
  if (!cies_equal(&verifier->input.frames.cies.items[old->cie],
                  &verifier->output.frames.cies.items[new->cie]))
    return reject(check, piece->address, "the copy has another CIE");
  if (!has_same_actions(&check->old_unwind.exceptions, &check->new_unwind.exceptions))
    return reject(check, piece->address, "the exception table has other actions or types");
  return check_table_form(check, piece);
}

static bool states_agree(struct check *check, const struct unwind_state *new,
                         const struct unwind_state *old, int64_t pushed) {
  if (pushed) {
    uint32_t stack_pointer = machine_for(check->target->machine)->stack_pointer;
    old = unwind_state_after_push(old, stack_pointer, pushed, check->arena);
    if (old && check->old_unwind.fde->lsda)
      old = unwind_state_with_arguments(old, pushed, check->arena);
  }
  if (!old || !unwind_states_equal(new, old))
    return false;
  check->agreed_states[0] = old;
  check->agreed_states[1] = new;
  return true;
}

// Most instructions lie in the same row as the one before.
static inline const struct unwind_state *state_at(struct unwind_view *view, uint64_t address) {
  if (address - view->row_start >= view->row_size) {
    const unwind_row_vector *rows = &view->table.rows;
    size_t next = max_u64(vector_lower_bound(rows, add_saturating(address, 1)), 1);
    view->row_state = rows->items[next - 1].state;
    view->row_start = rows->items[next - 1].location;
    view->row_size =
        (next < rows->count ? rows->items[next].location : UINT64_MAX) - view->row_start;
  }
  return view->row_state;
}

static bool has_state_of(struct check *check, uint64_t address, uint64_t original, int64_t pushed) {
  if (!check->old_unwind.fde)
    return true;
  if (check->inlined_at)
    original = after(&check->inlined_call) - 1;
  const struct unwind_state *new = state_at(&check->new_unwind, address);
  const struct unwind_state *old = state_at(&check->old_unwind, original);
  return (!pushed && old == check->agreed_states[0] && new == check->agreed_states[1]) ||
         states_agree(check, new, old, pushed);
}

bool check_unwind_state(struct check *check, uint64_t address, uint64_t original, int64_t pushed) {
  return has_state_of(check, address, original, pushed) ||
         reject(check, address, "the unwind state is not that of %#" PRIx64, original);
}

// Some compilers leave epilogues undescribed, so a branch and its destination may disagree.
static bool has_state_of_branch_to(struct check *check, uint64_t address, uint64_t destination,
                                   int64_t pushed) {
  destination = skip_idle_code(check, destination);
  vector_each (run, &check->runs[check->piece]) {
    if (run->kind != RUN_BRANCH || !has_state_of(check, address, run->original, pushed))
      continue;
    struct decoded branch = decode_old(check, run->original);
    if (skip_idle_code(check, branch.is.target) == destination ||
        skip_idle_code(check, after(&branch)) == destination)
      return true;
  }
  return false;
}

bool check_passing_state(struct check *check, uint64_t address, uint64_t original, int64_t pushed) {
  if (has_state_of(check, address, original, pushed))
    return true;
  // On the way out of the function, only the source has a state, and it may be any instruction.
  if (original - check->function->original >= check->function->original_size)
    vector_each (row, &check->old_unwind.table.rows)
      if (has_state_of(check, address, row->location, pushed))
        return true;
  return has_state_of_branch_to(check, address, original, pushed) ||
         check_unwind_state(check, address, original, pushed);
}

// NULL where a throw ends the program. Without a table, exceptions pass through.
static const struct call_site *site_of(const struct unwind_view *view,
                                       const struct decoded *decoded) {
  static const struct call_site passing = {0};
  if (!view->fde->lsda)
    return &passing;
  // The unwinder looks up the byte before a return address, but a faulting instruction's first.
  uint64_t address = is_call(&decoded->is) ? after(decoded) - 1 : decoded->is.address;
  const struct call_site *site = vector_floor(&view->exceptions.sites, address);
  return site && address < site->end ? site : NULL;
}

bool check_call_site(struct check *check, const struct decoded *copy,
                     const struct decoded *original) {
  if (!check->old_unwind.fde)
    return true;
  const struct call_site *old =
      site_of(&check->old_unwind, check->inlined_at ? &check->inlined_call : original);
  const struct call_site *new = site_of(&check->new_unwind, copy);
  if (old == check->agreed_sites[0] && new == check->agreed_sites[1])
    return true;
  if (!old || !new ? old != new
                   : old->action != new->action || !old->landing_pad != !new->landing_pad)
    return reject(check, copy->is.address, "an exception is not handled as at %#" PRIx64,
                  original->is.address);
  check->agreed_sites[0] = old;
  check->agreed_sites[1] = new;
  return !old || !old->landing_pad ||
         check_landing(check, 0, copy->is.address, new->landing_pad, old->landing_pad);
}
