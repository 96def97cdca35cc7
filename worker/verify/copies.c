// Walks a function's runs. Most instructions are copies of the same length, and are checked here.
#include "common/elf/machine.h"
#include "worker/verify/check.h"

static bool has_target(const struct instruction *instruction) {
  return instruction->use != USE_NONE || instruction->kind == KIND_CALL ||
         is_direct_branch(instruction);
}

bool check_same_instruction(struct check *check, const struct decoded *original, uint64_t copy) {
  struct decoded twin = decode_new(check, copy);
  if (original->is.kind == KIND_INVALID || twin.is.size != original->is.size ||
      !(has_target(&original->is) ? check->target->same_but_distance(original, twin.code)
                                  : !memcmp(original->code, twin.code, twin.is.size)))
    return reject(check, copy, "the instruction is not that of %#" PRIx64, original->is.address);
  if (!has_target(&original->is))
    return true;
  uint64_t expected = original->is.target;
  if (original->is.use == USE_NONE)
    return check_arrival(check, copy, twin.is.target, expected);
  if (twin.is.target != expected)
    return reject(check, copy, "the operand is at %#" PRIx64 ", not at %#" PRIx64, twin.is.target,
                  expected);
  return true;
}

static bool falls_through(const struct instruction *instruction) {
  return instruction->kind != KIND_JUMP && instruction->kind != KIND_INDIRECT_JUMP &&
         instruction->kind != KIND_RETURN;
}

bool check_barrier(struct check *check, const struct decoded *original, uint64_t address) {
  uint64_t offset = after(original) - check->function->original;
  if (original->is.kind == KIND_JUMP || offset >= check->function->original_size)
    return true;
  struct bytes barrier = {check->old_code.data + offset, check->function->original_size - offset};
  barrier.size = machine_for(check->target->machine)->barrier_size(barrier);
  struct bytes found = image_bytes_at(&check->verifier->output.image, address);
  found.size = min_u64(found.size, barrier.size);
  return bytes_equal(found, barrier) ||
         reject(check, address, "the barrier after %#" PRIx64 " is missing", original->is.address);
}

static bool check_copied_run(struct check *check, const struct run *run) {
  const uint8_t *code = check->new_code[check->piece].data +
                        (run->address - check->function->pieces[check->piece].address);
  // Most runs hold no distance, and are the same throughout.
  struct bytes old = image_bytes_at(&check->verifier->input.image, run->original);
  bool is_same = old.size >= run->size && !memcmp(old.data, code, run->size);
  struct decoded original = {0};
  for (uint64_t offset = 0; offset < run->size; offset += original.is.size) {
    decode_old_into(check, run->original + offset, &original);
    struct decoded copy = {
        {.address = run->address + offset, .size = original.is.size, .kind = original.is.kind},
        code + offset};
    if (original.is.size > run->size - offset)
      return reject(check, copy.is.address, "a run ends inside an instruction");
    // Equal bytes decode alike, which saves decoding most instructions twice.
    bool is_plain_copy = original.is.kind != KIND_INVALID && !has_target(&original.is) &&
                         ((is_same && original.code == old.data + offset) ||
                          !memcmp(original.code, copy.code, original.is.size));
    // A caller's frame is looked up by the byte before its return address.
    uint64_t last = is_call(&original.is) ? original.is.size - 1U : 0;
    if ((!is_plain_copy && !check_same_instruction(check, &original, copy.is.address)) ||
        !check_unwind_state(check, copy.is.address + last, original.is.address + last, 0) ||
        !check_call_site(check, &copy, &original) ||
        (!falls_through(&original.is) && !check_barrier(check, &original, after(&copy))))
      return false;
  }
  uint64_t end = run->address + run->size;
  return !falls_through(&original.is) ||
         check_arrival(check, end - original.is.size, end, after(&original));
}

static bool check_piece(struct check *check) {
  if (!read_new_unwind(check))
    return false;
  vector_each (run, &check->runs[check->piece]) {
    if (is_barrier(check, run))
      continue;
    bool serves_call = run_kind_infos[run->kind].serves_call || reloaded_by(check, run);
    if (!enter_run(check, run) || !(run->kind == RUN_COPY ? check_copied_run(check, run)
                                    : serves_call         ? check_call_run(check, run)
                                                          : check_sequence(check, run)))
      return false;
  }
  return enter_run(check, NULL);
}

static bool is_executable(const struct image *image, uint64_t address) {
  vector_each (segment, &image->segments)
    if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
      return segment->p_flags & PF_X;
  return false;
}

static bool read_piece(struct check *check, enum piece index) {
  const struct mapped_piece *piece = &check->function->pieces[index];
  const struct image *output = &check->verifier->output.image;
  if (!piece->size)
    return true;
  struct bytes code = image_bytes_at(output, piece->address);
  if (code.size < piece->size || piece->address < check->verifier->new_start ||
      !is_executable(output, piece->address))
    return reject(check, piece->address, "the copy is not in a new executable segment");
  check->new_code[index] = (struct bytes){code.data, piece->size};
  struct error error;
  if (!runs_decode(check->function, index, check->arena, &check->runs[index], &error))
    return reject(check, piece->address, "%s", error.text);
  check->run_directories[index] = vector_directory(check->arena, &check->runs[index]);
  return true;
}

static bool read_function(struct check *check) {
  const struct mapped_function *function = check->function;
  check->old_code = image_bytes_at(&check->verifier->input.image, function->original);
  struct error error;
  if (!clones_decode(function->clones, check->arena, &check->clones, &error))
    return reject(check, function->tables, "%s", error.text);
  vector_sort(&check->clones);
  return read_piece(check, PIECE_HOT) && read_piece(check, PIECE_COLD) && read_old_unwind(check);
}

void check_function(struct check *check) {
  if (!read_function(check))
    return;
  for (enum piece piece = PIECE_HOT; piece < CODE_PIECES; piece++) {
    check->piece = piece;
    if (check->function->pieces[piece].size && !check_piece(check))
      return;
  }
  if (check->restored_registers & ~check->jump_registers)
    note_failure(check, check->function->pieces[PIECE_HOT].address,
                 "a register is restored that no dispatch changes");
  else if (check_start(check))
    check_patches(check);
}
