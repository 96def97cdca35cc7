// The changes to the input's own bytes: each must do what the bytes under it did.
#include "worker/verify/check.h"

static bool check_entry(struct check *check, const struct mapped_patch *patch) {
  const struct frames *frames = &check->verifier->input.frames;
  uint64_t end = patch->address + patch->size;
  size_t next = vector_lower_bound(&frames->fdes, patch->address + 1);
  if (next < frames->fdes.count && frames->fdes.items[next].address < end)
    return reject(check, patch->address, "the entry's patch runs into the next function");
  vector_each (site, &check->old_unwind.exceptions.sites)
    if (!check_not_overwritten(check, patch->address, site->landing_pad, false))
      return false;

  // Markers may come first, and a veneer may form the address in a scratch register.
  struct meaning formed = {.result = MEANING_NO_REGISTER};
  for (uint64_t address = patch->address; address < end;) {
    struct decoded decoded = decode_new(check, address);
    struct meaning meaning = lift(check, &decoded);
    address = after(&decoded);
    if (meaning.first != MEANING_NO_REGISTER && meaning.first != formed.result)
      break;
    meaning.value += meaning.first == MEANING_NO_REGISTER ? 0 : formed.value;
    if (meaning.kind == MEANS_JUMP && !meaning.is_indirect && address <= end &&
        meaning.value >= check->verifier->new_start)
      return check_landing(check, 0, patch->address, patch->address, patch->address) &&
             check_arrival(check, decoded.is.address, meaning.value, patch->address);
    if (meaning.kind == MEANS_ADDRESS &&
        check->target->linkage_scratch & REGISTER_BIT(meaning.result))
      formed = meaning;
    else if (meaning.kind != MEANS_NOTHING)
      break;
  }
  return reject(check, patch->address, "the entry's patch is no jump to a copy");
}

static bool check_traps(struct check *check, const struct mapped_patch *patch) {
  for (uint64_t address = patch->address; address < patch->address + patch->size;) {
    struct decoded decoded = decode_new(check, address);
    if (decoded.is.kind != KIND_TRAP)
      return reject(check, address, "abandoned code holds something other than traps");
    address = after(&decoded);
  }
  return true;
}

static uint64_t end_of_code(const struct image *image) {
  uint64_t end = 0;
  vector_each (section, &image->sections)
    if (section->header.sh_flags & SHF_EXECINSTR)
      end = max_u64(end, section->header.sh_addr + section->header.sh_size);
  return end;
}

static bool forms_address(const struct instruction *instruction, uint64_t address) {
  return instruction->use == USE_PAGE
             ? address - instruction->target < SMALLEST_PAGE
             : instruction->use == USE_ADDRESS && address == instruction->target;
}

// An instruction that gave the end of the input or of its code, or that page, gives a place beyond
// the last copy.
static bool check_extent(struct check *check, const struct mapped_patch *patch) {
  const struct verifier *verifier = check->verifier;
  struct decoded original = decode_old(check, patch->address);
  struct decoded changed = decode_new(check, patch->address);
  uint64_t old_end = forms_address(&original.is, verifier->new_start)
                         ? verifier->new_start
                         : end_of_code(&verifier->input.image);
  if (!forms_address(&original.is, old_end) || original.is.size != patch->size ||
      changed.is.size != patch->size || !check->target->same_but_distance(&original, changed.code))
    return reject(check, patch->address,
                  "the patch is not of the address of the image's or its code's end");
  uint64_t end = changed.is.target + (old_end - original.is.target);
  vector_each (function, &verifier->map.functions)
    for (enum piece piece = PIECE_HOT; piece < CODE_PIECES; piece++)
      if (function->pieces[piece].size &&
          function->pieces[piece].address + function->pieces[piece].size > end)
        return reject(check, patch->address, "the loader's extent leaves out a copy");
  const struct section *index = verifier->index_code;
  if (index && index->header.sh_addr + index->header.sh_size > end)
    return reject(check, patch->address, "the loader's extent leaves out the index");
  return end <= verifier->output.image.loaded_end ||
         reject(check, patch->address, "the loader's extent goes beyond the image");
}

static bool check_patch(struct check *check, const struct mapped_patch *patch) {
  if (patch->kind == PATCH_EXTENT)
    return check_extent(check, patch);
  if ((patch->kind == PATCH_SEARCH || patch->kind == PATCH_QUESTION) !=
      (patch->function == SERVES_INDEX))
    return reject(check, patch->address, "the patch does not serve what it is listed for");
  if (patch->kind == PATCH_QUESTION)
    return check_question_patch(check, patch);
  if (patch->kind == PATCH_SEARCH)
    return check_search_patch(check, patch);
  if (patch->kind == PATCH_ENTRY)
    return check_entry(check, patch);
  if (patch->kind == PATCH_TRAP)
    return check_traps(check, patch);
  struct decoded original = decode_old(check, patch->address);
  if (patch->kind != PATCH_CALL || !is_direct_transfer(&original.is) ||
      original.is.size != patch->size)
    return reject(check, patch->address, "the patch changes what the program can see");
  return check_same_instruction(check, &original, patch->address);
}

bool check_patches(struct check *check) {
  const struct verifier *verifier = check->verifier;
  if (!verifier->patches.count)
    return true;
  uint64_t function = check->function->original;
  size_t size = sizeof(struct mapped_patch);
  for (size_t i =
           lower_bound(&verifier->patches.items->function, verifier->patches.count, size, function);
       i < verifier->patches.count && verifier->patches.items[i].function == function; i++)
    if (!check_patch(check, &verifier->patches.items[i]))
      return false;
  return true;
}
