// A dispatch loads an entry, perhaps adds it to a base, and jumps. Both the original's and the
// copy's are evaluated for each entry of the clone. Which table and base their registers hold, and
// that an unguarded index is in range, is taken from the address map.
#include "worker/verify/check.h"

typedef struct decoded code_reader(const struct check *check, uint64_t address);

// What becomes of a loaded entry.
struct route {
  struct step load;
  struct step sum; // STEP_UNKNOWN if the entry is the target itself.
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

static bool find_route(struct check *check, code_reader *read, const struct step *load,
                       uint64_t next, struct route *route) {
  *route = (struct route){.load = *load, .jump_register = load->result};
  if (load->result == STEP_NO_REGISTER)
    return true;
  struct decoded user = next_reader(check, read, next, load->result);
  struct step step = lift(check, &user);
  if (step.kind == STEP_SUM) {
    route->sum = step;
    route->sum_address = user.is.address;
    route->jump_register = step.result;
    user = next_reader(check, read, after(&user), step.result);
    step = lift(check, &user);
  }
  return step.kind == STEP_JUMP && !step.is_indirect && step.first == route->jump_register;
}

static uint8_t base_register(const struct route *route) {
  if (route->sum.kind != STEP_SUM)
    return STEP_NO_REGISTER;
  return route->sum.second == route->load.result ? route->sum.first : route->sum.second;
}

static uint64_t extend(uint64_t value, unsigned size, bool is_signed) {
  return is_signed && size ? (uint64_t)sign_extend(value, 8 * size) : load_le(&value, size);
}

static uint64_t next_target(struct cursor *table, const struct route *route, uint64_t base) {
  const struct step *load = &route->load;
  const struct step *sum = &route->sum;
  uint64_t entry = extend(cursor_integer(table, load->size), load->size, load->is_signed);
  entry = extend(entry, load->result_size, false);
  if (sum->kind != STEP_SUM)
    return entry;
  uint64_t first = sum->first == load->result ? entry : base;
  uint64_t second = sum->first == load->result ? base : entry;
  return first + (extend(second, sum->size, sum->is_signed) << sum->value);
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

bool check_table(struct check *check, const struct table_access *access) {
  const struct verifier *verifier = check->verifier;
  const struct mapped_clone *clone = access->clone;
  uint64_t address = check->function->tables + clone->offset;
  struct route old;
  struct route new;
  if (!find_route(check, decode_old, &access->old_load, access->old_next, &old) ||
      !find_route(check, decode_new, &access->new_load, access->new_next, &new) ||
      old.jump_register != new.jump_register || base_register(&old) != base_register(&new))
    return reject(check, access->new_next, "the loaded entry does not reach the jump as it did");
  if (!image_is_constant(&verifier->input.image, clone->table,
                         (uint64_t)clone->count * old.load.size))
    return reject(check, address, "the program may write the table that was cloned");
  check->pending_sum = new.sum_address;
  if (new.jump_register != STEP_NO_REGISTER)
    check->jump_registers |= REGISTER_BIT(new.jump_register);

  struct cursor old_table = cursor_over(image_bytes_at(&verifier->input.image, clone->table), "");
  struct cursor new_table = cursor_over(image_bytes_at(&verifier->output.image, address), "");
  register_set spoiled = spoiled_at_cases(check, access);
  for (uint32_t i = 0; i < clone->count; i++) {
    uint64_t entry = address + new_table.offset;
    uint64_t expected = next_target(&old_table, &old, clone->base);
    uint64_t actual = next_target(&new_table, &new, clone->base);
    if (old_table.failed || new_table.failed ||
        clone->offset + new_table.offset > check->function->tables_size)
      return reject(check, entry, "a table is shorter than the map says");
    // A clone may be longer than its table. What it then leaves unchanged need not be code.
    if ((actual != expected || check->inlined_at) &&
        !check_landing(check, check->inlined_at, entry, actual, expected))
      return false;
    if (expected - check->function->original < check->function->original_size &&
        !check_dead(check, entry, spoiled, expected))
      return false;
  }
  return true;
}

const struct mapped_clone *clone_for_load(const struct check *check, uint64_t address) {
  size_t index = vector_lower_bound(&check->clones, address);
  return index < check->clones.count && check->clones.items[index].load == address
             ? &check->clones.items[index]
             : NULL;
}

bool find_case(struct check *check, const struct mapped_clone *clone, const struct step *comparison,
               uint64_t *target) {
  struct decoded at = decode_old(check, clone->load);
  struct step load = lift(check, &at);
  struct route route;
  if (load.kind != STEP_TABLE_LOAD || comparison->first != load.second ||
      comparison->size < load.index_size || comparison->value >= clone->count ||
      !find_route(check, decode_old, &load, after(&at), &route))
    return false;
  if (route.sum.kind == STEP_SUM &&
      (at = decode_old(check, after(&at))).is.address != route.sum_address)
    return false;
  if (load.result != STEP_NO_REGISTER &&
      decode_old(check, after(&at)).is.kind != KIND_INDIRECT_JUMP)
    return false;
  struct cursor table =
      cursor_over(image_bytes_at(&check->verifier->input.image, clone->table), "");
  cursor_seek(&table, comparison->value * load.size);
  *target = next_target(&table, &route, clone->base);
  return !table.failed;
}
