// A dispatch loads an entry, perhaps adds it to a base, and jumps. Both the original's and the
// copy's are evaluated for each entry of the clone. Which table and base their registers hold, and
// that an unguarded index is in range, is taken from the address map.
#include "worker/verify/check.h"

typedef struct decoded code_reader(const struct check *check, uint64_t address);

// What becomes of a loaded entry.
struct route {
  struct meaning load;
  struct meaning sum; // MEANS_UNKNOWN if the entry is the target itself.
  uint64_t sum_address;
  uint8_t jump_register;
};

// The first instruction from `address` on to read the register, unless its block ends before.
static struct decoded next_reader(struct check *check, code_reader *read, uint64_t address,
                                  uint8_t number) {
  for (;;) {
    struct decoded decoded = read(check, address);
    if (ends_block(&decoded.is))
      return decoded;
    struct effects effects = effects_of_decoded(check, &decoded);
    if (effects.reads & REGISTER_BIT(number))
      return decoded;
    address = after(&decoded);
  }
}

// Whether the value that the register has at `address` may last to the end of the block.
static bool lasts(struct check *check, uint64_t address, uint8_t number) {
  for (struct decoded at = decode_old(check, address); !ends_block(&at.is);
       at = decode_old(check, after(&at)))
    if (effects_of_decoded(check, &at).kills & REGISTER_BIT(number))
      return false;
  return true;
}

static bool find_route(struct check *check, code_reader *read, const struct meaning *load,
                       uint64_t next, struct route *route) {
  *route = (struct route){.load = *load, .jump_register = load->result};
  if (load->result == MEANING_NO_REGISTER)
    return true;
  struct decoded user = next_reader(check, read, next, load->result);
  struct meaning meaning = lift(check, &user);
  if (meaning.kind == MEANS_SUM) {
    route->sum = meaning;
    route->sum_address = user.is.address;
    route->jump_register = meaning.result;
    user = next_reader(check, read, after(&user), meaning.result);
    meaning = lift(check, &user);
  }
  return meaning.kind == MEANS_JUMP && !meaning.is_indirect &&
         meaning.first == route->jump_register;
}

static uint8_t base_register(const struct route *route) {
  if (route->sum.kind != MEANS_SUM)
    return MEANING_NO_REGISTER;
  return route->sum.second == route->load.result ? route->sum.first : route->sum.second;
}

static uint64_t extend(uint64_t value, unsigned size, bool is_signed) {
  return is_signed && size ? (uint64_t)sign_extend(value, 8 * size) : load_le(&value, size);
}

static uint64_t loaded_value(const struct meaning *load, uint64_t entry) {
  return extend(extend(entry, load->size, load->is_signed), load->result_size, false);
}

static uint64_t target_of(const struct route *route, uint64_t loaded, uint64_t base) {
  const struct meaning *sum = &route->sum;
  if (sum->kind != MEANS_SUM)
    return loaded;
  uint64_t first = sum->first == route->load.result ? loaded : base;
  uint64_t second = sum->first == route->load.result ? base : loaded;
  return first + (extend(second, sum->size, sum->is_signed) << sum->value);
}

// What the original does for one entry, as meanings that would leave the same in the registers
// where the copy leaves something else. One without a result stands for none.
struct entry_outcome {
  uint64_t target;
  struct meaning address;
  struct meaning number;
};

static bool read_outcome(struct check *check, const struct mapped_clone *clone,
                         const struct route *route, uint32_t entry, struct entry_outcome *outcome) {
  const struct image *input = &check->verifier->input.image;
  const struct meaning *load = &route->load;
  uint64_t slot = clone->table + (uint64_t)entry * load->size;
  struct cursor table = cursor_over(image_bytes_at(input, slot), "");
  uint64_t loaded = loaded_value(load, cursor_integer(&table, load->size));
  if (input->position_independent && route->sum.kind != MEANS_SUM) {
    loaded = relocated_pointer(check->verifier, slot);
    table.failed |= !loaded;
  } else if (is_relocated(&check->verifier->input.relocated, input, slot, load->size,
                          &check->verifier->arena)) {
    return reject(check, slot, "the loader writes into the table that was cloned");
  }
  uint64_t target = target_of(route, loaded, clone->base);
  *outcome = (struct entry_outcome){
      target,
      {MEANS_ADDRESS, .value = target, .result = route->jump_register},
      {MEANS_NUMBER, .value = loaded,
       .result = load->result == route->jump_register ? MEANING_NO_REGISTER : load->result}};
  return !table.failed || reject(check, slot, "a table is shorter than the map says");
}

static bool check_outcome(struct check *check, uint64_t source, uint64_t destination,
                          const struct entry_outcome *outcome) {
  return check_restored(check, source, destination, outcome->target, &outcome->address) &&
         check_restored(check, source, destination, outcome->target, &outcome->number);
}

// The flags, if guards changed them and the original does not set them anew before it jumps.
static register_set spoiled_at_cases(struct check *check, const struct table_access *access) {
  register_set spoiled = access->spoils_flags ? REGISTER_BIT(FLAGS_REGISTER) : 0;
  for (uint64_t address = access->clone->load; spoiled;) {
    struct decoded decoded = decode_old(check, address);
    if (ends_block(&decoded.is))
      break;
    spoiled &= ~effects_of_decoded(check, &decoded).writes;
    address = after(&decoded);
  }
  return spoiled;
}

static bool find_routes(struct check *check, const struct table_access *access, struct route *old,
                        struct route *new) {
  if (!find_route(check, decode_old, &access->old_load, access->old_next, old) ||
      !find_route(check, decode_new, &access->new_load, access->new_next, new))
    return false;
  if (old->sum.kind == new->sum.kind)
    return base_register(old) == base_register(new) && old->jump_register == new->jump_register;
  if (old->sum.kind == MEANS_SUM || base_register(new) != old->load.first || old->load.value)
    return false;
  if (old->load.result == new->load.result || old->load.result == MEANING_NO_REGISTER)
    return true;
  struct decoded reader = next_reader(check, decode_old, access->old_next, new->load.result);
  return ends_block(&reader.is);
}

// The register in which the copy leaves its clone's entry or target, besides the original's own
// for the jump, or MEANING_NO_REGISTER.
static uint8_t spoiled_register(struct check *check, const struct table_access *access,
                                const struct route *old, const struct route *new) {
  uint8_t number = new->load.result;
  if (number == old->jump_register || old->load.result == MEANING_NO_REGISTER)
    return number == old->jump_register ? MEANING_NO_REGISTER : number;
  uint64_t from = old->sum.kind == MEANS_SUM
                      ? old->sum_address + decode_old(check, old->sum_address).is.size
                      : access->old_next;
  return lasts(check, from, number) ? number : MEANING_NO_REGISTER;
}

bool check_table(struct check *check, const struct table_access *access) {
  const struct verifier *verifier = check->verifier;
  const struct mapped_clone *clone = access->clone;
  uint64_t address = check->function->tables + clone->offset;
  struct route old;
  struct route new;
  if (!find_routes(check, access, &old, &new))
    return reject(check, access->new_next, "the loaded entry does not reach the jump as it did");
  if (!image_is_constant(&verifier->input.image, clone->table,
                         (uint64_t)clone->count * old.load.size))
    return reject(check, address, "the program may write the table that was cloned");
  check->pending_sum = new.sum_address;
  bool is_relocated = old.sum.kind != new.sum.kind;
  uint8_t spoiled = spoiled_register(check, access, &old, &new);
  register_set flags = spoiled_at_cases(check, access);
  struct cursor table = cursor_over(image_bytes_at(&verifier->output.image, address), "");
  for (uint32_t i = 0; i < clone->count; i++) {
    uint64_t entry = address + table.offset;
    uint64_t actual =
        target_of(&new, loaded_value(&new.load, cursor_integer(&table, new.load.size)),
                  is_relocated ? clone->table : clone->base);
    if (table.failed || clone->offset + table.offset > check->function->tables_size)
      return reject(check, entry, "a table is shorter than the map says");
    struct entry_outcome outcome;
    if (!read_outcome(check, clone, &old, i, &outcome))
      return false;
    outcome.number.result = spoiled;
    outcome.number.value = is_relocated ? i : outcome.number.value;
    // A clone may be longer than its table. What it then leaves unchanged need not be code.
    if (((actual != outcome.target || check->inlined_at) &&
         !check_landing(check, check->inlined_at, entry, actual, outcome.target)) ||
        !check_possible_case(check, entry, actual) ||
        !check_outcome(check, entry, actual, &outcome) ||
        (outcome.target - check->function->original < check->function->original_size &&
         !check_dead(check, entry, flags, outcome.target)))
      return false;
  }
  return true;
}

const struct mapped_clone *clone_for_load(const struct check *check, uint64_t address) {
  return vector_find(&check->clones, address);
}

// The dispatch must be nothing but its load, its addition and its jump.
static bool find_bare_route(struct check *check, const struct mapped_clone *clone,
                            struct route *route) {
  struct decoded at = decode_old(check, clone->load);
  struct meaning load = lift(check, &at);
  if (load.kind != MEANS_TABLE_LOAD || !find_route(check, decode_old, &load, after(&at), route))
    return false;
  if (route->sum.kind == MEANS_SUM &&
      (at = decode_old(check, after(&at))).is.address != route->sum_address)
    return false;
  return load.result == MEANING_NO_REGISTER ||
         decode_old(check, after(&at)).is.kind == KIND_INDIRECT_JUMP;
}

bool check_case(struct check *check, const struct mapped_clone *clone,
                const struct meaning *comparison, uint64_t destination) {
  uint64_t source = check->run->address;
  struct route route;
  if (!find_bare_route(check, clone, &route) || comparison->first != route.load.second ||
      comparison->size < route.load.index_size || comparison->value >= clone->count)
    return reject(check, source, "the guess does not test the index of %#" PRIx64, clone->load);
  struct entry_outcome outcome;
  return read_outcome(check, clone, &route, (uint32_t)comparison->value, &outcome) &&
         check_dead(check, source, REGISTER_BIT(FLAGS_REGISTER), outcome.target) &&
         check_arrival(check, source, destination, outcome.target) &&
         check_outcome(check, source, destination, &outcome);
}
