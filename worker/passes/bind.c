// A library calls its own exported functions through the PLT, so that another image can interpose
// them. Where the user says that none does, the copies call them directly, as after linking with
// -Bsymbolic-functions. Addresses that are taken still come from the GOT, and keep their identity.
#include "worker/passes/passes.h"

#include "worker/ir/target.h"

enum {
  STUB_ALIGNMENT = 8,
};

// Weak functions are meant to be replaced, and an allocator must be the same for everyone.
static bool may_bind(const struct symbol *symbol) {
  static const char *const allocators[] = {"malloc",   "calloc",        "realloc",       "free",
                                           "memalign", "aligned_alloc", "posix_memalign"};
  for (size_t i = 0; i < COUNT_OF(allocators); i++)
    if (!strcmp(symbol->name, allocators[i]))
      return false;
  bool new_or_delete =
      !strncmp(symbol->name, "_Zn", strlen("_Zn")) || !strncmp(symbol->name, "_Zd", strlen("_Zd"));
  return symbol->binding == STB_GLOBAL && !new_or_delete;
}

static bool is_defined_function(const struct symbol *symbol) {
  return symbol->type == STT_FUNC && symbol->section != SHN_UNDEF && symbol->section != SHN_ABS;
}

// The survey has read the same tables, so reading them cannot fail here.
static void find_bindings(struct input *input) {
  struct arena scratch = {0};
  struct error ignored;
  symbol_vector symbols = {0};
  relocation_vector relocations = {0};
  if (image_symbols(&input->image, SHT_DYNSYM, &scratch, &symbols, &ignored) &&
      image_relocations(&input->image, &scratch, &relocations, &ignored))
    vector_each (relocation, &relocations)
      if ((relocation->kind == RELOCATION_PLT_SLOT || relocation->kind == RELOCATION_SYMBOL) &&
          !relocation->value && relocation->symbol < symbols.count &&
          is_defined_function(&symbols.items[relocation->symbol]))
        vector_push(&input->arena, &input->bindings,
                    {relocation->slot, symbols.items[relocation->symbol].address,
                     may_bind(&symbols.items[relocation->symbol])});
  input->has_bindings = true;
  arena_release(&scratch);
}

static const struct binding *binding_behind(const struct function *function, uint64_t address) {
  struct input *input = function->input;
  uint64_t slot =
      function->target->slot_of_stub ? function->target->slot_of_stub(function->input, address) : 0;
  if (!slot)
    return NULL;
  if (!input->has_bindings)
    find_bindings(input);
  size_t index = vector_lower_bound(&input->bindings, slot);
  return index < input->bindings.count && input->bindings.items[index].slot == slot
             ? &input->bindings.items[index]
             : NULL;
}

uint64_t own_function_behind(const struct function *function, uint64_t address) {
  const struct binding *binding = binding_behind(function, address);
  return binding ? binding->definition : 0;
}

static void find_own_stubs(const struct function *function) {
  struct input *input = function->input;
  vector_each (range, &input->code) {
    for (uint64_t stub = range->start; range->is_plt && stub < range->end; stub += STUB_ALIGNMENT) {
      uint64_t definition = own_function_behind(function, stub);
      if (definition)
        vector_push(&input->arena, &input->own_stubs, {definition, stub});
    }
  }
  vector_sort(&input->own_stubs);
  input->has_own_stubs = true;
}

uint64_t stub_of_own_function(const struct function *function, uint64_t address) {
  const struct input *input = function->input;
  if (!input->has_own_stubs)
    find_own_stubs(function);
  size_t index = vector_lower_bound(&input->own_stubs, address);
  return index < input->own_stubs.count && input->own_stubs.items[index].definition == address
             ? input->own_stubs.items[index].address
             : 0;
}

static uint64_t bound_target(const struct function *function, uint64_t target) {
  const struct binding *binding = binding_behind(function, target);
  return binding && binding->is_firm ? binding->definition : target;
}

void bind_calls(struct function *function) {
  if (!switch_on(function->options, SWITCH_BIND_LOCALLY))
    return;
  vector_each (instruction, &function->instructions)
    if (instruction->kind == KIND_CALL || instruction->kind == KIND_JUMP)
      instruction->target = bound_target(function, instruction->target);
  vector_each (edge, &function->edges)
    if (edge->kind == EDGE_TAKEN && edge->to == NO_INDEX)
      edge->address = bound_target(function, edge->address);
}
