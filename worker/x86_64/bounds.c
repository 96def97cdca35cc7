// The bound on a jump table's index, from the one path that leads to the dispatch: an unsigned
// comparison, a mask, or a zero extension. The index is followed backward through copies, and
// through a load if the comparison was made in memory. That proves nothing, since a signal handler
// or another thread may store in between, but it tells the likely length.
#include "worker/ir/dataflow.h"
#include "worker/x86_64/x86_64.h"

enum {
  LONGEST_SEARCH = 32, // In instructions.
  LARGEST_BOUND = 1 << 16,
  NO_CHECK = -1,
};

struct operand {
  bool is_memory;
  uint8_t base;
  uint8_t index;
  uint8_t scale;
  uint64_t displacement; // The address itself, if RIP-relative.
};

struct search {
  struct function *function;
  struct dispatch *dispatch;
  struct operand index;
  // How many low bytes of `index` matter. No table is so long that more than four could.
  unsigned width;
  int check; // What the branch last passed adds to a compared constant to give a bound.
  struct operand compared;
  unsigned compared_width;
  uint32_t bound; // Of `compared`, or zero.
};

static struct operand operand_of(const struct instruction *instruction,
                                 const struct x86_form *form) {
  if (!form->is_memory)
    return (struct operand){.base = form->base, .index = X86_NO_REGISTER};
  return (struct operand){true, form->base, form->index, form->scale,
                          form->base == X86_RIP ? instruction->target
                                                : (uint64_t)form->displacement};
}

static struct operand register_operand(uint8_t number) {
  return (struct operand){.base = number, .index = X86_NO_REGISTER};
}

static bool same_operand(const struct operand *a, const struct operand *b) {
  return a->is_memory == b->is_memory && a->base == b->base && a->index == b->index &&
         a->scale == b->scale && a->displacement == b->displacement;
}

// Without REX, byte registers 4 to 7 are the second bytes of the first four.
static bool is_high_byte(const struct x86_form *form) {
  return !form->is_memory && !form->has_rex && form->base >= RSP;
}

static bool is_group1(const struct x86_form *form, unsigned operation) {
  return (x86_is(form, OP_GROUP1_IMM8) || x86_is(form, OP_GROUP1_IMM32) ||
          x86_is(form, OP_GROUP1_BYTE)) &&
         (form->reg & 7) == operation;
}

static bool may_store(const struct instruction *instruction, const struct x86_form *form) {
  bool only_reads = x86_is(form, OP_LEA) || x86_is(form, OP_MOV_TO_REG) ||
                    is_group1(form, GROUP1_CMP) || (x86_is(form, OP_MOV_TO_RM) && !form->is_memory);
  return !only_reads && instruction->kind != KIND_NOP && !is_direct_branch(instruction);
}

static bool changes(struct search *search, uint32_t at, const struct x86_form *form,
                    const struct operand *operand) {
  register_set used = REGISTER_BIT(operand->base) | REGISTER_BIT(operand->index);
  return written_between(search->function, at, at + 1) & used ||
         (operand->is_memory && may_store(&search->function->instructions.items[at], form));
}

static void lower_limit(struct dispatch *dispatch, uint64_t limit) {
  if (limit <= LARGEST_BOUND && (!dispatch->limit || limit < dispatch->limit))
    dispatch->limit = (uint32_t)limit;
}

static int check_of(const struct x86_form *form, const struct edge *edge) {
  bool jcc = form->map == MAP_0F || (form->opcode & 0xf0) == OP_JCC_SHORT;
  unsigned holds = (form->opcode & 0xfU) ^ (edge->kind == EDGE_FALL);
  if (jcc && holds == IF_BELOW_OR_EQUAL)
    return 1;
  return jcc && holds == IF_BELOW ? 0 : NO_CHECK;
}

static void read_comparison(struct search *search, const struct instruction *instruction,
                            const struct x86_form *form) {
  bool accumulator = x86_is(form, OP_CMP_AL) || x86_is(form, OP_CMP_EAX);
  bool byte = x86_is(form, OP_CMP_AL) || x86_is(form, OP_GROUP1_BYTE);
  if (!accumulator &&
      (!is_group1(form, GROUP1_CMP) || form->odd_addressing || (byte && is_high_byte(form))))
    return;
  uint64_t constant = byte ? (uint8_t)form->immediate : (uint64_t)form->immediate;
  if (constant >= LARGEST_BOUND)
    return;
  search->compared = accumulator ? register_operand(RAX) : operand_of(instruction, form);
  search->compared_width = byte ? 1 : form->operand_size;
  search->bound = (uint32_t)constant + (uint32_t)search->check;
}

// The instruction gives the index its value. Returns whether that came from another operand.
static bool follow_index(struct search *search, const struct instruction *instruction,
                         const struct x86_form *form) {
  bool whole = form->operand_size >= sizeof(uint32_t);
  if (search->index.is_memory || !whole || form->odd_addressing || instruction->kind != KIND_PLAIN)
    return false;
  if ((x86_is(form, OP_AND_EAX) ||
       (is_group1(form, GROUP1_AND) && !x86_is(form, OP_GROUP1_BYTE))) &&
      form->immediate >= 0)
    lower_limit(search->dispatch, (uint64_t)form->immediate + 1);
  if (form->map == MAP_0F && (form->opcode == OP_MOVZX_BYTE || form->opcode == OP_MOVZX_WORD)) {
    unsigned width = form->opcode == OP_MOVZX_BYTE ? 1 : 2;
    lower_limit(search->dispatch, (uint64_t)1 << (8 * width));
    search->width = (unsigned)min_u64(search->width, width);
    // A comparison of just these bytes, made after the extension, saw the whole index.
    if (search->dispatch->expected && search->compared_width >= width)
      lower_limit(search->dispatch, search->dispatch->expected);
    search->index = operand_of(instruction, form);
    return width != 1 || !is_high_byte(form);
  }
  if (x86_is(form, OP_MOV_TO_RM))
    search->index = register_operand(form->reg);
  else if (x86_is(form, OP_MOV_TO_REG) || x86_is(form, OP_MOVSXD))
    search->index = operand_of(instruction, form);
  else
    return x86_is(form, OP_CLTQ) && form->operand_size == sizeof(uint64_t);
  return true;
}

// Returns whether the search goes on.
static bool step_back(struct search *search, uint32_t at, const struct edge *edge) {
  const struct instruction *instruction = &search->function->instructions.items[at];
  struct x86_form form = x86_form_at(search->function, at);
  struct dispatch *dispatch = search->dispatch;
  if (changes(search, at, &form, &search->compared))
    search->bound = 0;
  if (changes(search, at, &form, &search->index) && !follow_index(search, instruction, &form))
    return false;

  if (instruction->kind == KIND_BRANCH && search->check == NO_CHECK) {
    search->check = check_of(&form, edge);
  } else if (written_between(search->function, at, at + 1) & REGISTER_BIT(FLAGS_REGISTER)) {
    if (search->check != NO_CHECK && !dispatch->expected)
      read_comparison(search, instruction, &form);
    search->check = NO_CHECK;
  }

  if (!search->bound || dispatch->expected || !same_operand(&search->compared, &search->index))
    return true;
  dispatch->expected = search->bound;
  if (search->compared.is_memory)
    return false;
  if (search->compared_width < search->width)
    return true;
  lower_limit(dispatch, search->bound);
  return false;
}

void x86_find_bound(struct function *function, struct dispatch *dispatch) {
  struct search search = {.function = function,
                          .dispatch = dispatch,
                          .index = register_operand(dispatch->registers[INDEX_REGISTER]),
                          .width = sizeof(uint32_t),
                          .check = NO_CHECK};
  dispatch->limit = 0;
  dispatch->expected = 0;
  uint32_t at = dispatch->load;
  for (unsigned steps = 0; steps < LONGEST_SEARCH; steps++) {
    const struct edge *edge = NULL;
    at = sole_predecessor(function, at, &edge);
    if (at == NO_INDEX || !step_back(&search, at, edge))
      return;
  }
}
