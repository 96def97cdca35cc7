// Plants the fault that $FAULT names in the first output that is linked, at the first place that
// suits it from the $SITE-th on. It says so on standard error.
#include <stdio.h>
#include <stdlib.h>

#include "common/model/address_map.h"
#include "common/model/index_parameters.h"
#include "common/unwind/exceptions.h"
#include "coordinator/image/output/output.h"
#include "worker/ir/target.h"

struct spoiled {
  struct arena arena;
  struct image image;
  struct frames frames;
  struct error error;
  const struct address_map *map;
  const struct target *target;
  const char *fault;
  const struct run *run; // The one at hand.
  int descriptor;
  bool is_x86;
  bool is_planted;
  long sites_to_pass;
};

static bool wants(const struct spoiled *output, const char *fault) {
  return !strcmp(output->fault, fault);
}

static void overwrite(struct spoiled *output, const uint8_t *where, const void *bytes,
                      size_t size) {
  if (output->sites_to_pass-- == 0)
    output->is_planted =
        file_write_at(output->descriptor, (uint64_t)(where - output->image.file.bytes.data),
                      (struct bytes){bytes, size}, &output->error);
}

static void add(struct spoiled *output, const uint8_t *where, uint64_t amount, size_t size) {
  uint64_t value = load_le(where, size) + amount;
  overwrite(output, where, &value, size);
}

static void flip(struct spoiled *output, const uint8_t *where, uint8_t bits) {
  overwrite(output, where, &(uint8_t){*where ^ bits}, 1);
}

static void replace_with_nops(struct spoiled *output, const uint8_t *where, size_t size) {
  uint8_t *nops = arena_array(&output->arena, size, 1);
  output->target->write_nops(nops, size);
  overwrite(output, where, nops, size);
}

static void spoil_copy(struct spoiled *output, const struct instruction *is, const uint8_t *code) {
  if (wants(output, "instruction") && is->kind == KIND_PLAIN && !is->use)
    flip(output, code + is->size - 1, 1);
  if (wants(output, "operand") && (is->use == USE_MEMORY || is->use == USE_PAGE))
    add(output, code + is->displacement, 32, 4);
  if (wants(output, "formed-address") && is->use == USE_ADDRESS)
    add(output, code + is->displacement, is->address - is->target, 4);
  if (wants(output, "callee") && is->kind == KIND_CALL)
    add(output, code + is->displacement, 8, 4);
}

static void spoil_branch(struct spoiled *output, const struct instruction *is,
                         const uint8_t *code) {
  if (wants(output, "condition") && is->kind == KIND_BRANCH) {
    bool tests_register = !output->is_x86 && code[3] != 0x54;
    flip(output, code + (output->is_x86 ? code[0] == 0x0f : 3 * tests_register), 1);
  }
  if (wants(output, "missing-branch") && is->kind == KIND_BRANCH)
    replace_with_nops(output, code, is->size);
}

static void spoil_jump(struct spoiled *output, const struct instruction *is, const uint8_t *code) {
  if (wants(output, "circle") && output->is_x86)
    add(output, code + 1, is->address - is->target, is->size - 1U);
  else if (wants(output, "circle"))
    overwrite(output, code, (uint8_t[]){0, 0, 0, 0x14}, is->size);
  // A jump just after it may well lead to the same place.
  struct instruction next;
  output->target->decode((struct bytes){code + is->size, 8}, 0, &next);
  if (wants(output, "missing-jump") && next.kind != KIND_JUMP &&
      is->target != is->address + is->size)
    replace_with_nops(output, code, is->size);
}

static void spoil_dispatch(struct spoiled *output, const struct instruction *is,
                           const uint8_t *code) {
  if (wants(output, "table-address") && output->is_x86 && code[1] == 0x63)
    add(output, code + is->size - 4, 4, 4);
  else if (wants(output, "table-address") && is->use == USE_PAGE)
    add(output, code, 32, 4);
  if (wants(output, "guard") && is->kind == KIND_BRANCH)
    flip(output, code + (output->is_x86 && code[0] == 0x0f), 1);
}

static void spoil_counter(struct spoiled *output, const struct instruction *is,
                          const uint8_t *code) {
  if (wants(output, "counter-address") && is->use)
    add(output, code + is->displacement, 1 << 20, 4);
  bool pops = output->is_x86 ? code[0] == 0x9d : code[3] == 0xa8 || code[3] == 0xf8;
  if (wants(output, "missing-pop") && pops)
    replace_with_nops(output, code, is->size);
  // Saves and restores rax in place of the flags, before a setcc.
  const uint8_t *original = image_bytes_at(&output->image, output->run->original).data;
  if (wants(output, "live-flags") && output->is_x86 && code[0] == 0x9c && original[0] == 0x0f &&
      original[1] >> 4 == 9) {
    uint8_t sequence[11];
    memcpy(sequence, code, sizeof sequence);
    sequence[0] = 0x50;
    sequence[sizeof sequence - 2] = 0x58;
    overwrite(output, code, sequence, sizeof sequence);
  }
}

static void spoil_tally(struct spoiled *output, const struct instruction *is, const uint8_t *code) {
  if (wants(output, "tally-address") && (is->use == USE_MEMORY || is->use == USE_PAGE))
    add(output, code + is->displacement, 1 << 20, 4);
}

static void spoil_guess(struct spoiled *output, const struct instruction *is, const uint8_t *code) {
  if (wants(output, "guessed-function") && (is->use == USE_ADDRESS || is->use == USE_PAGE))
    add(output, code + is->displacement, 32, 4);
  if (wants(output, "missing-guess") && is->kind == KIND_BRANCH)
    replace_with_nops(output, code, is->size);
  // mov -8(%rsp), %r11
  if (wants(output, "lost-register") && output->is_x86 && is->size == 5 && code[1] == 0x8b)
    replace_with_nops(output, code, is->size);
  // cmp $entry, %index
  if (wants(output, "guessed-case") && output->is_x86 && is->size == 4 && code[1] == 0x83)
    flip(output, code + 3, 1);
}

static void spoil_pass_on(struct spoiled *output, const struct instruction *is,
                          const uint8_t *code) {
  if (wants(output, "jump-for-call") && is->kind == KIND_CALL)
    flip(output, code + (output->is_x86 ? 0 : 3), output->is_x86 ? 1 : 0x80);
  if (wants(output, "passed-on-callee") && is->kind == KIND_CALL)
    add(output, code + is->displacement, 64, 4);
}

static void spoil_restore(struct spoiled *output, const struct instruction *is,
                          const uint8_t *code) {
  if (wants(output, "missing-restore"))
    replace_with_nops(output, code, is->size);
  // mov -8(%rsp), %r
  if (wants(output, "wrong-reload") && output->is_x86 && is->size == 5 && code[1] == 0x8b)
    flip(output, code + 2, 8);
}

static void spoil_padding(struct spoiled *output, const struct instruction *is,
                          const uint8_t *code) {
  if (wants(output, "missing-barrier") && is->kind != KIND_NOP)
    replace_with_nops(output, code, is->size);
}

static void spoil_run(struct spoiled *output, const struct run *run) {
  static void (*const spoilers[RUN_KIND_COUNT])(struct spoiled *, const struct instruction *,
                                                const uint8_t *) = {
      [RUN_COPY] = spoil_copy,         [RUN_BRANCH] = spoil_branch,   [RUN_JUMP] = spoil_jump,
      [RUN_DISPATCH] = spoil_dispatch, [RUN_COUNTER] = spoil_counter, [RUN_TALLY] = spoil_tally,
      [RUN_GUESS] = spoil_guess,       [RUN_PASS_ON] = spoil_pass_on, [RUN_RESTORE] = spoil_restore,
      [RUN_PADDING] = spoil_padding,
  };
  struct instruction is;
  output->run = run;
  // The original's return, where there is no return address.
  if (wants(output, "inlined-return") && run->inlined_at && run->kind == RUN_COPY)
    overwrite(output, image_bytes_at(&output->image, run->address).data, &(uint8_t){0xc3}, 1);
  if (wants(output, "inlined-way-out") && run->inlined_at && run->kind == RUN_BRANCH)
    add(output, image_bytes_at(&output->image, run->address).data + 1 + (run->size == 6), 1, 1);
  for (uint64_t address = run->address; address < run->address + run->size; address += is.size) {
    struct bytes code = image_bytes_at(&output->image, address);
    output->target->decode(code, address, &is);
    if (spoilers[run->kind])
      spoilers[run->kind](output, &is, code.data);
    if (wants(output, "replacement") && run->kind == RUN_REPLACED && is.use == USE_PAGE)
      add(output, code.data, 32, 4);
  }
}

static const uint8_t *at(const struct spoiled *output, uint64_t address) {
  return image_bytes_at(&output->image, address).data;
}

// The table has types, and its call sites are four numbers of varying length each.
static void spoil_landing_pads(struct spoiled *output, const struct fde *fde,
                               const struct exception_table *table) {
  struct cursor cursor = cursor_over(image_bytes_at(&output->image, fde->lsda), "the table");
  cursor_u16(&cursor);
  cursor_uleb(&cursor);
  cursor_u8(&cursor);
  cursor_uleb(&cursor);
  for (size_t field = 0; field < 4 * table->sites.count; field++) {
    const uint8_t *where = cursor.data + cursor.offset;
    if (cursor_uleb(&cursor) && field % 4 == 2)
      flip(output, where, 8);
  }
}

static void spoil_unwinding(struct spoiled *output, const struct fde *fde, bool is_old) {
  // An advance, and then the first change of the CFA's offset.
  if (wants(output, is_old ? "old-unwind-row" : "unwind-row") && fde->program.size > 2 &&
      fde->program.data[1] == 0x0e)
    flip(output, fde->program.data + 2, 0x10);
  struct exception_table table;
  if (is_old || !fde->lsda ||
      !exception_table_read(&output->image, fde, &output->arena, &table, &output->error) ||
      !table.types.count)
    return;
  // The last call site ends where the actions begin, and the types follow those.
  if (wants(output, "action"))
    flip(output, table.actions.data - 1,
         vector_last(&table.sites)->action ? table.actions.data[-1] : 1);
  if (wants(output, "type"))
    add(output, table.actions.data + table.actions.size, 8, 4);
  if (wants(output, "landing-pad"))
    spoil_landing_pads(output, fde, &table);
  // Whole tables, none longer than one that has a type.
  if (wants(output, "pad-base"))
    overwrite(output, at(output, fde->lsda), "\x19\x01\xff\x01\x00", 5);
  if (wants(output, "site-encoding"))
    overwrite(output, at(output, fde->lsda), "\xff\xff\x03\x00", 4);
  if (wants(output, "far-pad"))
    overwrite(output, at(output, fde->lsda), "\xff\xff\x01\x05\x00\x01\xff\x7f\x00", 9);
}

static void spoil_function(struct spoiled *output, const struct mapped_function *function) {
  for (enum piece piece = PIECE_HOT; piece < CODE_PIECES; piece++) {
    run_vector runs = {0};
    runs_decode(function, piece, &output->arena, &runs, &output->error);
    vector_each (run, &runs)
      spoil_run(output, run);
    const struct fde *fde = frames_find(&output->frames, function->pieces[piece].address);
    if (runs.count && fde)
      spoil_unwinding(output, fde, false);
  }
  const struct fde *old = frames_find(&output->frames, function->original);
  if (old)
    spoil_unwinding(output, old, true);
  for (uint32_t offset = 0; wants(output, "table-entry") && offset < function->tables_size;
       offset += 8)
    add(output, at(output, function->tables + offset), 1, 4);
}

static void spoil_patch(struct spoiled *output, const struct mapped_patch *patch) {
  const uint8_t *bytes = at(output, patch->address);
  if (wants(output, "entry") && patch->kind == PATCH_ENTRY)
    add(output, bytes + patch->size - 4, 16, 4);
  if (wants(output, "beside-patch") && patch->kind == PATCH_ENTRY && patch->size < 8)
    flip(output, bytes + patch->size, 1);
  if (wants(output, "question") && patch->kind == PATCH_QUESTION)
    add(output, bytes + 1, 2, 4);
  if (wants(output, "search") && patch->kind == PATCH_SEARCH)
    add(output, bytes + patch->size - 4, 16, 4);
}

// Old code comes first in the index, and the copies last.
static void spoil_sframe(struct spoiled *output) {
  enum {
    HEADER_SIZE = 28,
    COUNT_FIELD = 8,
    ROWS_FIELD = 24,
    SIZE_FIELD = 4
  };
  const struct section *section = image_section_named(&output->image, ".sframe");
  if (!section)
    return;
  const uint8_t *index = section->bytes.data + HEADER_SIZE;
  uint64_t index_size = load_le(section->bytes.data + ROWS_FIELD, 4);
  uint64_t entry_size = index_size / load_le(section->bytes.data + COUNT_FIELD, 4);
  if (wants(output, "old-sframe-size"))
    add(output, index + SIZE_FIELD, 4, 4);
  if (wants(output, "sframe-address"))
    add(output, index + index_size - entry_size, 4, 4);
}

// Ends the last chain one word early, which leaves the last added entry outside it.
static void spoil_names(struct spoiled *output) {
  const struct section *table = image_section_of_type(&output->image, SHT_GNU_HASH);
  if (wants(output, "broken-chain"))
    flip(output, table->bytes.data + table->bytes.size - 2 * sizeof(Elf64_Word), 1);
}

static void spoil_index(struct spoiled *output) {
  const struct section *code = image_section_named(&output->image, INDEX_TEXT_SECTION);
  if (!code)
    return;
  const uint8_t *parameters = code->bytes.data + code->bytes.size - sizeof(struct index_parameters);
  if (wants(output, "index-jump"))
    add(output, code->bytes.data + output->is_x86, 16, 4);
  if (wants(output, "index-variable"))
    add(output, parameters + offsetof(struct index_parameters, secure), 8, 8);
}

static void spoil_tag(struct spoiled *output, int64_t tag, uint64_t amount) {
  const struct image *image = &output->image;
  const uint8_t *entries = image_section_of_type(image, SHT_DYNAMIC)->bytes.data;
  for (size_t i = 0; i < image->dynamic.count; i++)
    if (image->dynamic.items[i].d_tag == tag)
      add(output, entries + i * sizeof(Elf64_Dyn) + offsetof(Elf64_Dyn, d_un), amount, 8);
}

// The last relocation of this type changes places with the one before it.
static void spoil_order(struct spoiled *output, uint32_t type) {
  struct bytes table = image_section_named(&output->image, ".rela.dyn")->bytes;
  Elf64_Rela *entries = arena_copy(&output->arena, table.data, table.size);
  Elf64_Rela *other = entries + table.size / sizeof *entries - 1;
  while (ELF64_R_TYPE(other->r_info) != type)
    other--;
  Elf64_Rela before = other[-1];
  other[-1] = *other;
  *other = before;
  overwrite(output, table.data, entries, table.size);
}

static void spoil_dynamic_tables(struct spoiled *output) {
  const struct image *image = &output->image;
  const struct section *packed = image_section_of_type(image, SHT_RELR);
  if (!packed || !image_section_of_type(image, SHT_GNU_verneed))
    return;
  struct bytes needs = image_section_of_type(image, SHT_GNU_verneed)->bytes;
  if (wants(output, "stored-addend"))
    add(output, image_bytes_at(image, load_le(packed->bytes.data, 8)).data, 8, 8);
  if (wants(output, "relocation-order"))
    spoil_order(output, R_X86_64_DTPMOD64);
  if (wants(output, "function-order"))
    spoil_order(output, R_X86_64_64);
  if (wants(output, "relative-count"))
    spoil_tag(output, DT_RELACOUNT, 1);
  if (wants(output, "packed-size"))
    spoil_tag(output, DT_RELRSZ, -(uint64_t)8);
  if (wants(output, "filter-word"))
    overwrite(output, image_section_of_type(image, SHT_GNU_HASH)->bytes.data + 16, (uint64_t[8]){0},
              64);
  if (wants(output, "weak-need"))
    flip(output,
         needs.data + needs.size - sizeof(Elf64_Vernaux) + offsetof(Elf64_Vernaux, vna_flags),
         VER_FLG_WEAK);
  if (wants(output, "string"))
    flip(output, image_section_named(image, ".dynstr")->bytes.data + 1, 1);
  if (wants(output, "short-segment"))
    add(output, image->file.bytes.data + image->header.e_phoff + offsetof(Elf64_Phdr, p_filesz),
        packed->header.sh_offset - image->segments.items->p_filesz, 8);
}

static void spoil_sections(struct spoiled *output) {
  spoil_index(output);
  spoil_dynamic_tables(output);
  spoil_sframe(output);
  spoil_names(output);
  vector_each (section, &output->image.sections)
    if (wants(output, section->name))
      flip(output,
           section->bytes.data +
               (section->header.sh_type == SHT_DYNAMIC ? 8 : section->bytes.size - 1),
           4);
  vector_each (patch, &output->map->patches)
    spoil_patch(output, patch);
  // By their place in the relocations, which may have moved.
  const struct section *table = image_section_named(&output->image, ".rela.dyn");
  for (size_t i = 0; wants(output, "pointer") && i < table->bytes.size; i += sizeof(Elf64_Rela)) {
    const uint8_t *addend = table->bytes.data + i + offsetof(Elf64_Rela, r_addend);
    vector_each (function, &output->map->functions)
      if (load_le(addend, 8) - function->original < function->original_size)
        overwrite(output, addend, &function->pieces[PIECE_HOT].address, 8);
  }
}

static bool has_linked;

__typeof__(is_relocated) __real_is_relocated, __wrap_is_relocated;

// Workers never link, so they stay blind.
bool __wrap_is_relocated(struct relocated *relocated, const struct image *image, uint64_t address,
                         uint64_t size, struct arena *arena) {
  if (strcmp(getenv("FAULT"), "overlooked-relocation") != 0)
    return __real_is_relocated(relocated, image, address, size, arena);
  return has_linked && __real_is_relocated(relocated, image, address, size, arena);
}

__typeof__(address_map_write) __real_address_map_write, __wrap_address_map_write;

// Lists one more patch: over the ELF header, which lies before all code.
void __wrap_address_map_write(const struct address_map *map, struct buffer *out) {
  struct arena arena = {0};
  struct address_map listed = *map;
  if (!strcmp(getenv("FAULT"), "patch-outside-code")) {
    struct mapped_patch stray = map->patches.items[0];
    stray.address = EI_PAD;
    listed.patches = (__typeof__(listed.patches)){0};
    vector_push(&arena, &listed.patches, stray);
    vector_append(&arena, &listed.patches, map->patches.items, map->patches.count);
    fputs("planted\n", stderr);
  }
  __real_address_map_write(&listed, out);
  arena_release(&arena);
}

__typeof__(output_write) __real_output_write, __wrap_output_write;

bool __wrap_output_write(struct output *planned, const struct address_map *map, int descriptor,
                         struct bytes *build_id, struct error *error) {
  if (!__real_output_write(planned, map, descriptor, build_id, error))
    return false;
  if (has_linked)
    return true;
  has_linked = true;
  struct spoiled output = {.map = map,
                           .fault = getenv("FAULT"),
                           .descriptor = descriptor,
                           .sites_to_pass = atol(getenv("SITE"))};
  if (!image_open(arena_format(&output.arena, "/proc/self/fd/%d", descriptor), &output.image,
                  error) ||
      !frames_read(&output.image, &output.arena, &output.frames, error))
    abort();
  output.target = target_for(output.image.header.e_machine);
  output.is_x86 = output.image.header.e_machine == EM_X86_64;
  vector_each (function, &map->functions)
    spoil_function(&output, function);
  spoil_sections(&output);
  if (output.is_planted)
    fputs("planted\n", stderr);
  image_close(&output.image);
  arena_release(&output.arena);
  return true;
}
