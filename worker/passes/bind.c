// A library calls its own exported functions through the PLT, so that another image can interpose
// them. Where the user says that none does, the copies call them directly, as after linking with
// -Bsymbolic-functions. Addresses that are taken still come from the GOT, and keep their identity.
#include "worker/passes/passes.h"

#include "worker/ir/target.h"

// Weak functions are meant to be replaced, and an allocator must be the same for everyone.
static bool may_bind(const struct symbol *symbol) {
  static const char *const allocators[] = {"malloc",   "calloc",        "realloc",       "free",
                                           "memalign", "aligned_alloc", "posix_memalign"};
  for (size_t i = 0; i < COUNT_OF(allocators); i++)
    if (!strcmp(symbol->name, allocators[i]))
      return false;
  bool new_or_delete =
      !strncmp(symbol->name, "_Zn", strlen("_Zn")) || !strncmp(symbol->name, "_Zd", strlen("_Zd"));
  return symbol->type == STT_FUNC && symbol->binding == STB_GLOBAL &&
         symbol->section != SHN_UNDEF && symbol->section != SHN_ABS && !new_or_delete;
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
          may_bind(&symbols.items[relocation->symbol]))
        vector_push(&input->arena, &input->bindings,
                    {relocation->slot, symbols.items[relocation->symbol].address});
  input->has_bindings = true;
  arena_release(&scratch);
}

static uint64_t bound_target(const struct function *function, uint64_t target) {
  const struct input *input = function->input;
  uint64_t slot = function->target->slot_of_stub(function, target);
  size_t index = vector_lower_bound(&input->bindings, slot);
  bool found = index < input->bindings.count && input->bindings.items[index].slot == slot;
  return slot && found ? input->bindings.items[index].definition : target;
}

void bind_calls(struct function *function) {
  if (!switch_on(function->options, SWITCH_BIND_LOCALLY) || !function->target->slot_of_stub)
    return;
  if (!function->input->has_bindings)
    find_bindings(function->input);
  vector_each (instruction, &function->instructions)
    if (instruction->kind == KIND_CALL || instruction->kind == KIND_JUMP)
      instruction->target = bound_target(function, instruction->target);
  vector_each (edge, &function->edges)
    if (edge->kind == EDGE_TAKEN && edge->to == NO_INDEX)
      edge->address = bound_target(function, edge->address);
}
