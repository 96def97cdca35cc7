// The slots of the GOT through which an image calls functions that it defines itself.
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
  return symbol->binding == STB_GLOBAL && !new_or_delete;
}

static bool is_defined_function(const struct symbol *symbol) {
  return symbol->type == STT_FUNC && symbol->section != SHN_UNDEF && symbol->section != SHN_ABS;
}

// The survey has read the same tables, so reading them cannot fail here.
static void find_bindings(struct input *input) {
  struct arena scratch = {0};
  symbol_vector symbols = sound_symbols(&input->image, SHT_DYNSYM, &scratch);
  relocation_vector relocations = sound_relocations(&input->image, &scratch);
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

static const struct binding *binding_of(struct input *input, uint64_t slot) {
  if (!input->has_bindings)
    find_bindings(input);
  return vector_find(&input->bindings, slot);
}

const struct binding *input_binding_behind(struct input *input, uint64_t address) {
  uint64_t slot = input->target->slot_of_plain_stub(input, address);
  return slot ? binding_of(input, slot) : NULL;
}

uint64_t input_function_behind(struct input *input, uint64_t address) {
  uint64_t slot = input_slot_behind(input, address);
  const struct binding *binding = slot ? binding_of(input, slot) : NULL;
  return binding ? binding->definition : address;
}

uint64_t input_function_in_slot(struct input *input, uint64_t slot) {
  const struct binding *binding = binding_of(input, slot);
  return binding ? binding->definition : input_code_pointer_at(input, slot);
}

uint64_t input_destination_of(struct input *input, const struct instruction *transfer) {
  if (transfer->kind == KIND_INDIRECT_CALL || transfer->kind == KIND_INDIRECT_JUMP)
    return transfer->use == USE_MEMORY ? input_function_in_slot(input, transfer->target) : 0;
  if (transfer->kind != KIND_CALL && !is_direct_branch(transfer))
    return 0;
  return input_function_behind(input, transfer->target);
}
