// The changes to the input's own bytes: each must do what the bytes under it did.
#include "common/elf/symbols.h"
#include "common/model/twins.h"
#include "worker/verify/pairs.h"

enum {
  SMALLEST_PAGE = 4096,
};

static uint64_t pointer_at(const struct image *image, uint64_t address) {
  struct cursor cursor = cursor_over(image_bytes_at(image, address), "a pointer");
  return cursor_u64(&cursor);
}

static uint64_t target_at(const struct verifier *verifier, const struct image *image,
                          uint64_t address) {
  struct bytes code = image_bytes_at(image, address);
  struct instruction instruction = {0};
  if (code.size)
    verifier->target->decode(code, address, &instruction);
  return instruction.target;
}

static struct redirection redirection_by(const struct verifier *verifier,
                                         const struct mapped_patch *patch) {
  const struct image *input = &verifier->input.image;
  const struct image *output = &verifier->output.image;
  if (patch->kind == PATCH_ADDRESS)
    return (struct redirection){target_at(verifier, input, patch->address),
                                target_at(verifier, output, patch->address), patch->function,
                                false};
  return (struct redirection){pointer_at(input, patch->address),
                              pointer_at(output, twin_address(input, output, patch->address)),
                              patch->function, false};
}

static void note_survivor(struct verifier *verifier, uint64_t address) {
  size_t index = vector_lower_bound(&verifier->redirections, address);
  if (index < verifier->redirections.count &&
      verifier->redirections.items[index].original == address)
    verifier->redirections.items[index].is_partial = true;
}

// Programs compare pointers, so the loader must not go on handing out a redirected address.
static bool find_survivors(struct verifier *verifier, struct arena *scratch, struct error *error) {
  relocation_vector relocations = {0};
  symbol_vector symbols = {0};
  if (!image_relocations(&verifier->output.image, scratch, &relocations, error) ||
      !image_symbols(&verifier->output.image, SHT_DYNSYM, scratch, &symbols, error))
    return false;
  vector_each (relocation, &relocations)
    if (relocation->kind == RELOCATION_RELATIVE)
      note_survivor(verifier, relocation->value);
  vector_each (symbol, &symbols)
    if (symbol->section != SHN_UNDEF && symbol->section < SHN_LORESERVE &&
        (symbol->type == STT_FUNC || symbol->type == STT_NOTYPE))
      note_survivor(verifier, symbol->address);
  return true;
}

static void note_redirection(struct verifier *verifier, const struct mapped_patch *patch) {
  const struct check outside = {verifier, verifier->target,
                                .function = &(struct mapped_function){0}};
  struct redirection redirection = redirection_by(verifier, patch);
  if (patch->kind == PATCH_ADDRESS) {
    struct decoded original = decode_old(&outside, patch->address);
    struct address_pair pair;
    if (find_pair(&outside, &original, &pair) &&
        !redirection_by_pair(&outside, &pair, &redirection))
      return;
  }
  vector_push(&verifier->arena, &verifier->redirections, redirection);
}

bool find_redirections(struct verifier *verifier, struct error *error) {
  const uint64_t stretch = 2 << 20;
  uint64_t limited_at = 0;
  vector_each (patch, &verifier->map.patches) {
    if (patch->kind != PATCH_POINTER && patch->kind != PATCH_ADDRESS)
      continue;
    note_redirection(verifier, patch);
    if (patch->address - limited_at > stretch) {
      verifier_limit_pages(verifier);
      limited_at = patch->address;
    }
  }
  vector_sort(&verifier->redirections);
  struct arena scratch = {0};
  bool read = !verifier->redirections.count || find_survivors(verifier, &scratch, error);
  arena_release(&scratch);
  return read;
}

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
  struct step formed = {.result = STEP_NO_REGISTER};
  for (uint64_t address = patch->address; address < end;) {
    struct decoded decoded = decode_new(check, address);
    struct step step = lift(check, &decoded);
    address = after(&decoded);
    if (step.first != STEP_NO_REGISTER && step.first != formed.result)
      break;
    step.value += step.first == STEP_NO_REGISTER ? 0 : formed.value;
    if (step.kind == STEP_JUMP && !step.is_indirect && address <= end &&
        step.value >= check->verifier->new_start)
      return check_landing(check, 0, patch->address, patch->address, patch->address) &&
             check_arrival(check, decoded.is.address, step.value, patch->address);
    if (step.kind == STEP_ADDRESS && check->target->linkage_scratch & REGISTER_BIT(step.result))
      formed = step;
    else if (step.kind != STEP_NOTHING)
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

// An instruction that gave the input's end, or its page, gives a place beyond the last copy.
static bool check_extent(struct check *check, const struct mapped_patch *patch) {
  const struct verifier *verifier = check->verifier;
  struct decoded original = decode_old(check, patch->address);
  struct decoded changed = decode_new(check, patch->address);
  uint64_t rest = verifier->new_start - original.is.target;
  bool gave_end =
      original.is.use == USE_PAGE ? rest < SMALLEST_PAGE : original.is.use == USE_ADDRESS && !rest;
  if (!gave_end || original.is.size != patch->size || changed.is.size != patch->size ||
      !check->target->same_but_distance(&original, changed.code))
    return reject(check, patch->address, "the patch is not of the address of the image's end");
  uint64_t end = changed.is.target + rest;
  vector_each (function, &verifier->map.functions)
    for (enum piece piece = PIECE_HOT; piece < CODE_PIECES; piece++)
      if (function->pieces[piece].size &&
          function->pieces[piece].address + function->pieces[piece].size > end)
        return reject(check, patch->address, "the loader's extent leaves out a copy");
  vector_each (segment, &verifier->output.image.segments)
    if (segment->p_type == PT_LOAD && segment->p_vaddr + segment->p_memsz >= end)
      return true;
  return reject(check, patch->address, "the loader's extent goes beyond the image");
}

static bool check_patch(struct check *check, const struct mapped_patch *patch) {
  if (patch->kind == PATCH_ENTRY)
    return check_entry(check, patch);
  if (patch->kind == PATCH_EXTENT)
    return check_extent(check, patch);
  if (patch->kind == PATCH_TRAP)
    return check_traps(check, patch);
  if (patch->kind == PATCH_POINTER && patch->size == sizeof(uint64_t)) {
    struct redirection change = redirection_by(check->verifier, patch);
    return check_pointer(check, patch->address, change.copy, change.original);
  }
  struct decoded original = decode_old(check, patch->address);
  if (patch->kind == PATCH_POINTER || original.is.size != patch->size)
    return reject(check, patch->address, "the patch is not one pointer or one instruction");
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
