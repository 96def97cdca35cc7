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

const struct binding *input_binding_behind(struct input *input, uint64_t address) {
  uint64_t slot = input->target->slot_of_stub ? input->target->slot_of_stub(input, address) : 0;
  if (!slot)
    return NULL;
  if (!input->has_bindings)
    find_bindings(input);
  size_t index = vector_lower_bound(&input->bindings, slot);
  return index < input->bindings.count && input->bindings.items[index].slot == slot
             ? &input->bindings.items[index]
             : NULL;
}
