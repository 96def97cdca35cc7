// The index of symbols in glibc's loader. Its code is bfarm's own, so what is checked is how it is
// tied in: every patched call still ends in the function that it called, the parameters name the
// right variables, and unwinders can get through.
#include <string.h>

#include "common/elf/symbols.h"
#include "common/model/index_parameters.h"
#include "worker/verify/check.h"

bool check_search_patch(struct check *check, const struct mapped_patch *patch) {
  const struct section *code = check->verifier->index_code;
  struct decoded original = decode_old(check, patch->address);
  struct decoded changed = decode_new(check, patch->address);
  if (!code || original.is.kind != KIND_CALL || changed.is.kind != KIND_CALL ||
      original.is.size != patch->size || changed.is.size != patch->size ||
      changed.is.target != code->header.sh_addr + INDEX_ENTRY_OFFSET)
    return reject(check, patch->address, "the patch is no call of the index");
  struct decoded onward = decode_new(check, code->header.sh_addr);
  if (onward.is.kind != KIND_JUMP || onward.is.target != original.is.target)
    return reject(check, patch->address,
                  "the index does not go on to the function that was called");
  return check_not_overwritten(check, onward.is.address, onward.is.target, true);
}

// Whether the new code from `start` to `end` is all in the state of the old code at `address`.
static bool unwinds_alike(const struct check *check, uint64_t address, uint64_t start,
                          uint64_t end) {
  const struct frames *old_frames = &check->verifier->input.frames;
  const struct frames *new_frames = &check->verifier->output.frames;
  const struct fde *old = frames_find(old_frames, address);
  const struct fde *new = frames_find(new_frames, start);
  struct unwind_table old_table;
  struct unwind_table new_table;
  struct error ignored;
  if (!old || !new)
    return !old && !new;
  return new->address + new->size >=
             end &&unwind_table_read(old_frames, old, check->arena, &old_table, &ignored) &&
         unwind_table_read(new_frames, new, check->arena, &new_table, &ignored) &&
         new_table.rows.count == 1 &&
         unwind_states_equal(unwind_state_at(&old_table, address), new_table.rows.items->state);
}

// Stubs lie below the index, and so within the loader's extent.
bool check_question_patch(struct check *check, const struct mapped_patch *patch) {
  struct decoded jump = decode_new(check, patch->address);
  uint64_t stub = jump.is.target;
  if (jump.is.kind != KIND_JUMP || jump.is.size != patch->size ||
      stub < check->verifier->new_start ||
      decode_old(check, patch->address).is.size != patch->size || !check->target->check_question)
    return reject(check, patch->address, "the patch is no jump in place of one instruction");
  uint64_t end = check->target->check_question(check, patch->address, stub);
  if (!end || end > check->verifier->index_code->header.sh_addr)
    return reject(check, stub, "the stub does not give the processor's answer");
  return unwinds_alike(check, patch->address, stub, end) ||
         reject(check, stub, "the stub has the wrong unwind state");
}

static bool names_variable(const symbol_vector *exported, const char *name, uint64_t address,
                           uint64_t size) {
  vector_each (symbol, exported)
    if (!strcmp(symbol->name, name))
      return symbol->section != SHN_UNDEF && symbol->address == address && symbol->size >= size;
  return false;
}

static bool is_fresh_word(const struct verifier *verifier, uint64_t address) {
  const struct image *output = &verifier->output.image;
  const struct section *state = image_section_named(output, INDEX_STATE_SECTION);
  const Elf64_Phdr *segment = image_load_at(output, address);
  struct bytes word = image_bytes_at(output, address);
  return state && state->header.sh_addr == address && address >= verifier->new_start &&
         address % sizeof(uint64_t) == 0 && segment && segment->p_flags == (PF_R | PF_W) &&
         word.size >= sizeof(uint64_t) && !load_le(word.data, sizeof(uint64_t));
}

static bool check_parameters(struct check *check, const struct section *code) {
  struct index_parameters parameters;
  size_t offset = code->bytes.size - sizeof parameters;
  uint64_t origin = code->header.sh_addr + offset;
  memcpy(&parameters, code->bytes.data + offset, sizeof parameters);
  symbol_vector exported = {0};
  struct error ignored;
  if (!is_fresh_word(check->verifier, origin + (uint64_t)parameters.state))
    return reject(check, origin, "the index has no writable word of its own");
  return (image_symbols(&check->verifier->input.image, SHT_DYNSYM, check->arena, &exported,
                        &ignored) &&
          names_variable(&exported, "__libc_enable_secure", origin + (uint64_t)parameters.secure,
                         sizeof(int32_t)) &&
          names_variable(&exported, "_r_debug", origin + (uint64_t)parameters.debug,
                         2 * sizeof(uint64_t)) &&
          names_variable(&exported, "_rtld_global_ro", origin + (uint64_t)parameters.constants,
                         parameters.constants_size)) ||
         reject(check, origin, "the index is told of the wrong variables");
}

static bool check_code(struct check *check, const struct section *code) {
  if (!code || code->bytes.size < INDEX_ENTRY_OFFSET + sizeof(struct index_parameters))
    return reject(check, 0, "a patch serves an index that is not there");
  uint64_t entry = code->header.sh_addr + INDEX_ENTRY_OFFSET;
  const Elf64_Phdr *segment = image_load_at(&check->verifier->output.image, entry);
  if (!segment || segment->p_flags != (PF_R | PF_X))
    return reject(check, entry, "the index's code has the wrong rights");
  return frames_find(&check->verifier->output.frames, entry) ||
         reject(check, entry, "the index has no unwind record");
}

void check_index(struct check *check) {
  const struct section *code = check->verifier->index_code;
  if (check_code(check, code) && check_parameters(check, code))
    check_patches(check);
}
