// What the loader puts in the input's slots. With bind_locally, a call to a PLT stub may go
// straight to the function that the stub's slot would get if nothing interposed it.
#include "common/elf/symbols.h"
#include "worker/verify/execution.h"

bool find_definitions_of_slots(struct verifier *verifier, struct error *error) {
  struct arena scratch = {0};
  symbol_vector symbols = {0};
  relocation_vector relocations = {0};
  bool read = image_symbols(&verifier->input.image, SHT_DYNSYM, &scratch, &symbols, error) &&
              image_relocations(&verifier->input.image, &scratch, &relocations, error);
  vector_each (relocation, &relocations) {
    const struct symbol *symbol =
        read && relocation->symbol < symbols.count ? &symbols.items[relocation->symbol] : NULL;
    if (symbol && symbol->type == STT_FUNC && symbol->section != SHN_UNDEF)
      vector_push(&verifier->arena, &verifier->definitions,
                  {relocation->slot, symbol->address + relocation->value});
  }
  arena_release(&scratch);
  return read;
}

uint64_t definition_behind_stub(struct check *check, uint64_t address) {
  const struct verifier *verifier = check->verifier;
  if (!verifier->definitions.count)
    return 0;
  struct execution stub = {.check = check};
  struct content destination = execute_stub(&stub, address);
  const struct slot_definition *definition =
      vector_find(&verifier->definitions, destination.number);
  return definition && destination.kind == CONTENT_LOADED && !destination.added
             ? definition->address
             : 0;
}

// Relocations that cannot be read give no pointers, and so pass no table.
uint64_t relocated_pointer(struct verifier *verifier, uint64_t slot) {
  struct arena scratch = {0};
  struct error ignored;
  relocation_vector relocations = {0};
  if (!verifier->has_pointers &&
      image_relocations(&verifier->input.image, &scratch, &relocations, &ignored))
    vector_each (relocation, &relocations)
      if (relocation->kind == RELOCATION_RELATIVE)
        vector_push(&verifier->arena, &verifier->pointers, {relocation->slot, relocation->value});
  verifier->has_pointers = true;
  arena_release(&scratch);
  const struct slot_definition *pointer = vector_find(&verifier->pointers, slot);
  return pointer ? pointer->address : 0;
}
