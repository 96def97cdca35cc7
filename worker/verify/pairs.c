#include "worker/verify/pairs.h"

enum {
  LONGEST_PAIR = 64, // In instructions, from the page to the end of its life.
  PAGE_BYTES = 4096,
};

static bool is_straight(const struct decoded *decoded) {
  return !ends_block(&decoded->is) && !is_call(&decoded->is);
}

static bool find_rest(const struct check *check, struct address_pair *pair) {
  uint8_t number = lift(check, &pair->page).result;
  bool found = false;
  struct decoded next = pair->page;
  for (unsigned steps = 0; steps < LONGEST_PAIR; steps++) {
    next = decode_old(check, after(&next));
    if (!is_straight(&next))
      return false;
    struct effects effects = effects_of_decoded(check, &next);
    if (effects.reads & REGISTER_BIT(number)) {
      struct step step = lift(check, &next);
      if (found || step.kind != STEP_ADDRESS || step.first != number)
        return false;
      found = true;
      pair->rest = next;
    }
    if (effects.kills & REGISTER_BIT(number))
      return found;
  }
  return false;
}

// Where there are pairs, all instructions have one size.
static bool find_page(const struct check *check, const struct decoded *rest, struct decoded *page) {
  struct step step = lift(check, rest);
  if (step.kind != STEP_ADDRESS || step.first == STEP_NO_REGISTER)
    return false;
  for (uint64_t back = 1; back <= LONGEST_PAIR; back++) {
    *page = decode_old(check, rest->is.address - back * rest->is.size);
    if (!is_straight(page))
      return false;
    if (effects_of_decoded(check, page).writes & REGISTER_BIT(step.first))
      return page->is.use == USE_PAGE;
  }
  return false;
}

bool find_pair(const struct check *check, const struct decoded *half, struct address_pair *pair) {
  pair->page = *half;
  if (half->is.use == USE_PAGE)
    return find_rest(check, pair);
  return find_page(check, half, &pair->page) && find_rest(check, pair) &&
         pair->rest.is.address == half->is.address;
}

static uint64_t value_of(const struct check *check, const struct address_pair *pair) {
  return pair->page.is.target + lift(check, &pair->rest).value;
}

static bool is_overwritten(const struct check *check, uint64_t address) {
  const struct mapped_patch *patch = patch_over(check, address);
  return patch && patch->kind != PATCH_ADDRESS;
}

bool redirection_by_pair(const struct check *check, const struct address_pair *pair,
                         struct redirection *redirection) {
  struct address_pair patched = {decode_new(check, pair->page.is.address),
                                 decode_new(check, pair->rest.is.address)};
  redirection->original = value_of(check, pair);
  redirection->copy = value_of(check, &patched);
  return !is_overwritten(check, pair->page.is.address) &&
         !is_overwritten(check, pair->rest.is.address);
}

bool may_be_redirected_half(const struct check *check, const struct decoded *original,
                            const struct decoded *twin) {
  if (original->is.use != USE_PAGE)
    return original->is.use == USE_NONE && original->is.kind == KIND_PLAIN;
  const struct verifier *verifier = check->verifier;
  size_t next = vector_lower_bound(&verifier->redirections, original->is.target);
  return twin->is.target != original->is.target ||
         (next < verifier->redirections.count &&
          verifier->redirections.items[next].original - original->is.target < PAGE_BYTES);
}

// Where the copy has the instruction at `original`, or if nowhere, where the old code has it.
static uint64_t place_in_copy(const struct check *check, uint64_t original) {
  for (enum piece piece = PIECE_HOT; piece < CODE_PIECES; piece++)
    vector_each (run, &check->runs[piece])
      if (run->kind == RUN_COPY && original - run->original < run->size)
        return run->address + (original - run->original);
  return original;
}

static bool has_same_shape(const struct check *check, const struct decoded *original,
                           const struct decoded *twin) {
  struct step old = lift(check, original);
  struct step new = lift(check, twin);
  return twin->is.size == original->is.size && twin->is.use == original->is.use &&
         new.kind == old.kind &&new.result == old.result &&new.first == old.first;
}

bool check_half(struct check *check, const struct address_pair *pair,
                const struct decoded *original, const struct decoded *twin) {
  if (!has_same_shape(check, original, twin))
    return reject(check, twin->is.address, "the instruction is not that of %#" PRIx64,
                  original->is.address);
  bool is_page = original->is.use == USE_PAGE;
  uint64_t place = is_page ? pair->rest.is.address : pair->page.is.address;
  bool is_in_copy = twin->is.address != original->is.address;
  if (is_in_copy)
    place = place_in_copy(check, place);
  struct decoded other = decode_new(check, place);
  uint64_t page = is_page ? twin->is.target : other.is.target;
  uint64_t rest = lift(check, is_page ? &other : twin).value;
  if (is_overwritten(check, place)) {
    if (is_in_copy)
      return true; // It cannot run without its other half.
    // Only a copy's other half can go with it. The patch belongs to the function that it names.
    uint64_t copy = check->function->pieces[PIECE_HOT].address;
    page = is_page ? page : copy - copy % PAGE_BYTES;
    rest = is_page ? copy % PAGE_BYTES : rest;
  }
  return check_pointer(check, twin->is.address, page + rest, value_of(check, pair));
}
