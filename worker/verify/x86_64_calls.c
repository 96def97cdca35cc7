// The x86-64 sequences for guessing and inlining, read back from their decoded instructions.
#include "worker/verify/x86_64.h"

struct parsed {
  struct instruction is;
  struct x86_form form;
};

static struct parsed parse(const struct decoded *decoded) {
  struct parsed parsed = {.is = decoded->is};
  if (decoded->is.kind != KIND_INVALID)
    x86_form_of(decoded->code, &decoded->is, &parsed.form);
  return parsed;
}

static struct parsed next(struct new_code *code) {
  struct decoded decoded = {{.kind = KIND_INVALID}, code->bytes.data};
  if (code->bytes.size)
    x86_decode(code->bytes, code->address, &decoded.is);
  code->bytes =
      (struct bytes){code->bytes.data + decoded.is.size, code->bytes.size - decoded.is.size};
  code->address += decoded.is.size;
  return parse(&decoded);
}

static bool is_wide(const struct parsed *parsed, unsigned opcode) {
  return parsed->form.map == MAP_ONE_BYTE && parsed->form.opcode == opcode &&
         !parsed->form.prefix_count && parsed->form.operand_size == SLOT;
}

static unsigned extension_of(const struct parsed *parsed) {
  return parsed->form.reg & LOW_REGISTER_BITS;
}

static bool is_at(const struct parsed *parsed, uint64_t address) {
  return parsed->is.use == USE_MEMORY && parsed->is.target == address;
}

static bool is_near_transfer(const struct parsed *parsed, unsigned extension) {
  return parsed->form.map == MAP_ONE_BYTE && parsed->form.opcode == UNARY &&
         extension_of(parsed) == extension && parsed->form.operand_size != sizeof(uint16_t);
}

static bool same_operand(const struct parsed *transfer, const struct parsed *other) {
  const struct x86_form *a = &transfer->form;
  const struct x86_form *b = &other->form;
  if (!(is_near_transfer(transfer, EXTENSION_CALL) || is_near_transfer(transfer, EXTENSION_JUMP)) ||
      a->odd_addressing || b->odd_addressing || a->is_memory != b->is_memory ||
      a->base != b->base || a->base == RSP)
    return false;
  if (a->base == X86_RIP)
    return transfer->is.target == other->is.target;
  return !a->is_memory ||
         (a->index == b->index && a->scale == b->scale && a->displacement == b->displacement);
}

static bool branches_if(const struct parsed *parsed, unsigned condition) {
  bool tests_flags =
      parsed->form.map == MAP_0F || (parsed->form.opcode & ~CONDITION_BITS) == SHORT_BRANCH;
  return parsed->is.kind == KIND_BRANCH && tests_flags &&
         (parsed->form.opcode & CONDITION_BITS) == condition;
}

static bool forms_address(const struct parsed *parsed, unsigned number) {
  return is_wide(parsed, LOAD_ADDRESS) && parsed->is.use == USE_ADDRESS &&
         parsed->form.reg == number;
}

static bool is_on_stack(const struct parsed *parsed, unsigned opcode, unsigned number,
                        int32_t offset) {
  const struct x86_form *form = &parsed->form;
  return is_wide(parsed, opcode) && form->reg == number && form->is_memory && form->base == RSP &&
         form->index == X86_NO_REGISTER && form->displacement == offset;
}

static bool is_one_byte(const struct parsed *parsed, unsigned opcode) {
  return parsed->is.size == 1 && parsed->is.kind == KIND_PLAIN && parsed->form.opcode == opcode;
}

// Whether a sequence can use the register without changing the transfer's operand.
static bool is_apart(const struct parsed *transfer, unsigned number) {
  return number != RSP && number != transfer->form.base && number != transfer->form.index;
}

static bool match_vote(struct new_code *code, const struct parsed *transfer, unsigned number,
                       uint64_t *counters) {
  struct parsed site = next(code), distance = next(code), compare = next(code), hit = next(code);
  struct parsed lower = next(code), keep = next(code), store = next(code), clear = next(code);
  struct parsed raise = next(code);
  *counters = compare.is.target;
  uint64_t lead = *counters + SLOT;
  code->spoiled |= REGISTER_BIT(FLAGS_REGISTER);
  return forms_address(&site, number) && site.is.target == transfer->is.address &&
         is_wide(&distance, SUBTRACT_FROM_REGISTER) && distance.form.reg == number &&
         same_operand(transfer, &distance) && is_wide(&compare, COMPARE) &&
         is_at(&compare, *counters) && branches_if(&hit, CONDITION_EQUAL) &&
         hit.is.target == raise.is.address && is_wide(&lower, WITH_SHORT_IMMEDIATE) &&
         extension_of(&lower) == EXTENSION_SUBTRACT && is_at(&lower, lead) &&
         branches_if(&keep, CONDITION_NOT_BELOW) && keep.is.target == raise.is.address &&
         is_wide(&store, STORE) && store.form.reg == number && is_at(&store, *counters) &&
         is_wide(&clear, WITH_SHORT_IMMEDIATE) && extension_of(&clear) == EXTENSION_AND &&
         is_at(&clear, lead) && is_wide(&raise, UNARY) &&
         extension_of(&raise) == EXTENSION_INCREMENT && is_at(&raise, lead);
}

static bool match_tally(struct new_code *code, const struct decoded *decoded, uint64_t *counters) {
  struct parsed transfer = parse(decoded);
  struct parsed lower = next(code), push = next(code);
  unsigned number = push.form.opcode & LOW_REGISTER_BITS;
  bool votes = match_vote(code, &transfer, number, counters);
  struct parsed pop = next(code), raise = next(code);
  return is_on_stack(&lower, LOAD_ADDRESS, RSP, -RED_ZONE) && is_one_byte(&push, PUSH | number) &&
         is_apart(&transfer, number) && votes && is_one_byte(&pop, POP | number) &&
         is_on_stack(&raise, LOAD_ADDRESS, RSP, RED_ZONE);
}

static bool match_reload(struct new_code *code, register_set *borrowed) {
  struct parsed load = next(code);
  *borrowed = REGISTER_BIT(load.form.reg);
  return is_on_stack(&load, LOAD, load.form.reg, -SLOT);
}

// The register is kept where the call is about to put its return address.
static bool match_comparison_in_register(struct new_code *code, const struct parsed *transfer,
                                         const struct parsed *save, struct guess_test *test) {
  unsigned number = save->form.reg;
  struct parsed address = next(code), compare = next(code);
  test->value = address.is.target;
  struct new_code rest = *code;
  register_set reloaded = 0;
  if (match_reload(&rest, &reloaded) && reloaded == REGISTER_BIT(number))
    *code = rest;
  else
    test->borrowed = REGISTER_BIT(number);
  return is_on_stack(save, STORE, number, -SLOT) && is_apart(transfer, number) &&
         forms_address(&address, number) && is_wide(&compare, COMPARE) &&
         compare.form.reg == number && same_operand(transfer, &compare);
}

static bool match_guess(struct new_code *code, const struct decoded *decoded,
                        struct guess_test *test) {
  struct parsed transfer = parse(decoded);
  struct parsed first = next(code);
  *test = (struct guess_test){.value = (uint64_t)first.form.immediate};
  bool compares = is_wide(&first, WITH_IMMEDIATE)
                      ? extension_of(&first) == EXTENSION_COMPARE && same_operand(&transfer, &first)
                      : match_comparison_in_register(code, &transfer, &first, test);
  struct parsed branch = next(code);
  test->miss = branch.is.target;
  code->spoiled |= REGISTER_BIT(FLAGS_REGISTER);
  return compares && branches_if(&branch, CONDITION_NOT_EQUAL);
}

static bool match_early_guess(struct new_code *code, const struct decoded *decoded,
                              struct decoded *setter, register_set *borrowed,
                              struct guess_test *test) {
  struct parsed transfer = parse(decoded);
  struct parsed address = next(code), compare = next(code);
  setter->code = code->bytes.data;
  setter->is = next(code).is;
  struct parsed branch = next(code);
  unsigned number = address.form.reg;
  *borrowed = REGISTER_BIT(number);
  *test = (struct guess_test){.value = address.is.target, .miss = branch.is.target};
  code->spoiled |= REGISTER_BIT(FLAGS_REGISTER);
  return forms_address(&address, number) && is_apart(&transfer, number) &&
         is_wide(&compare, COMPARE) && compare.form.reg == number &&
         same_operand(&transfer, &compare) && branches_if(&branch, CONDITION_NOT_EQUAL);
}

// Only operations between registers, other than the stack pointer, may come before the push.
static bool pushes_first(struct bytes callee) {
  struct new_code code = {callee, 0, 0};
  for (struct parsed at = next(&code); at.is.kind == KIND_PLAIN; at = next(&code)) {
    const struct x86_form *form = &at.form;
    if (at.is.flags & IS_LANDING_MARKER)
      continue;
    if (form->map != MAP_ONE_BYTE || form->is_memory)
      break;
    if (!form->has_modrm)
      return (form->opcode & ~LOW_REGISTER_BITS) == PUSH && form->operand_size != sizeof(uint16_t);
    if (form->base == RSP || form->reg == RSP)
      break;
  }
  return false;
}

static bool moves_stack(struct new_code *code, int32_t distance) {
  struct parsed move = next(code);
  return is_on_stack(&move, LOAD_ADDRESS, RSP, distance);
}

static bool match_gate(struct new_code *code, const struct decoded *decoded, struct bytes callee,
                       struct guess_test *test) {
  struct parsed jump = parse(decoded);
  bool keeps_red_zone = !pushes_first(callee);
  bool lowers = !keeps_red_zone || moves_stack(code, -RED_ZONE);
  struct parsed push = next(code), address = next(code), compare = next(code), pop = next(code);
  bool raises = !keeps_red_zone || moves_stack(code, RED_ZONE);
  struct parsed branch = next(code);
  unsigned number = address.form.reg;
  *test = (struct guess_test){.value = address.is.target, .miss = branch.is.target};
  code->spoiled |= REGISTER_BIT(FLAGS_REGISTER);
  return number <= LOW_REGISTER_BITS && is_apart(&jump, number) && lowers &&
         is_one_byte(&push, PUSH | number) && forms_address(&address, number) &&
         is_wide(&compare, COMPARE) && compare.form.reg == number &&
         same_operand(&jump, &compare) && is_one_byte(&pop, POP | number) && raises &&
         branches_if(&branch, CONDITION_NOT_EQUAL);
}

static bool is_plain_return(const struct decoded *decoded) {
  struct parsed parsed = parse(decoded);
  return parsed.form.map == MAP_ONE_BYTE && parsed.form.opcode == RETURN &&
         parsed.form.operand_size != sizeof(uint16_t);
}

static bool has_same_destination(const struct decoded *jump, const struct decoded *call) {
  struct parsed from = parse(jump);
  struct parsed to = parse(call);
  return is_near_transfer(&from, EXTENSION_JUMP) && is_near_transfer(&to, EXTENSION_CALL) &&
         same_operand(&from, &to);
}

const struct call_matchers x86_64_call_matchers = {
    .frame_registers = REGISTER_BIT(RSP),
    .match_tally = match_tally,
    .match_guess = match_guess,
    .match_early_guess = match_early_guess,
    .match_gate = match_gate,
    .match_reload = match_reload,
    .is_plain_return = is_plain_return,
    .has_same_destination = has_same_destination,
};
