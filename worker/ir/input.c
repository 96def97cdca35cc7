#include "worker/ir/input.h"

#include <string.h>

#include "common/elf/front.h"
#include "common/unwind/sframe.h"
#include "worker/ir/target.h"

enum {
  KNOWN_EFFECTS = 1 << 12,
};

static bool is_plt_name(const char *name) {
  return !strncmp(name, ".plt", strlen(".plt")) || !strcmp(name, ".iplt");
}

static void list_code(struct input *input) {
  vector_each (section, &input->image.sections) {
    const Elf64_Shdr *header = &section->header;
    if (!(header->sh_flags & SHF_ALLOC) || !(header->sh_flags & SHF_EXECINSTR))
      continue;
    // What runs is what the segments map, whatever the section header says of the file.
    struct bytes mapped = image_bytes_at(&input->image, header->sh_addr);
    size_t size = min_u64(section->bytes.size, mapped.size);
    if (size)
      vector_push(&input->arena, &input->code,
                  {header->sh_addr, header->sh_addr + size, mapped.data, is_plt_name(section->name),
                   header->sh_flags & SHF_WRITE});
  }
  vector_sort(&input->code);
  if (input->code.count)
    input->code_start = input->code.items[0].start;
  input->text = input->code.items;
  vector_each (range, &input->code)
    if (range->end - range->start > input->text->end - input->text->start)
      input->text = range;
  vector_each (range, &input->code)
    if (range->end > range->start)
      input->code_span = max_u64(input->code_span, range->end - input->code_start);
}

static void locate_header(struct input *input) {
  const Elf64_Phdr *first = image_segment_of_type(&input->image, PT_LOAD);
  if (input->image.position_independent || !first || first->p_offset)
    return;
  input->header_address = first->p_vaddr;
  const struct section *got = image_section_named(&input->image, ".got");
  for (size_t at = 0; got && at + sizeof(uint64_t) <= got->bytes.size; at += sizeof(uint64_t))
    if (load_le(got->bytes.data + at, sizeof(uint64_t)) == first->p_vaddr)
      input->header_slot = got->header.sh_addr + at;
}

static void measure_unwind_tables(struct input *input) {
  uint64_t start = UINT64_MAX, end = 0;
  vector_each (section, &input->image.sections) {
    if (!is_unwind_table(section))
      continue;
    start = min_u64(start, section->header.sh_addr);
    end = max_u64(end, section->header.sh_addr + section->header.sh_size);
  }
  input->unwind_start = min_u64(start, end);
  input->unwind_span = end - input->unwind_start;
}

static void measure_front(struct input *input) {
  uint64_t start = UINT64_MAX, end = 0;
  vector_each (section, &input->image.sections) {
    if (!is_description(section) && !is_loader_table(section))
      continue;
    start = min_u64(start, section->header.sh_addr);
    end = max_u64(end, section->header.sh_addr + section->header.sh_size);
  }
  input->front_start = min_u64(start, end);
  input->front_span = end - input->front_start;
  const Elf64_Phdr *dynamic = image_segment_of_type(&input->image, PT_DYNAMIC);
  input->dynamic_address = dynamic ? dynamic->p_vaddr : 0;
  input->dynamic_size = dynamic ? dynamic->p_memsz : 0;
  locate_header(input);
}

static bool check_digest(const struct input *input, struct error *error) {
  struct digest digest;
  if (!file_digest(input->image.file.descriptor, &digest, error))
    return false;
  if (!digest_equal(digest, input->name.digest))
    return fail(error, "the file changed during the run");
  return true;
}

bool input_open(const struct image_name *name, struct input *input, struct error *error) {
  *input = (struct input){0};
  if (!image_open(name->path, &input->image, error))
    return false;
  input->name = (struct image_name){arena_text(&input->arena, name->path), name->digest};
  if (!check_digest(input, error)) {
    input_close(input);
    return false;
  }
  input->target = target_for(input->image.header.e_machine);
  if (input->target)
    input->disassembler = input->target->disassembler;
  input->known_effects = arena_new_array(&input->arena, struct known_effects, KNOWN_EFFECTS);
  input->known_callees = arena_new_array(&input->arena, struct known_registers, 1 << MEMO_BITS);
  input->known_returns = arena_new_array(&input->arena, struct known_return, 1 << MEMO_BITS);
  input->known_liveness = arena_new_array(&input->arena, struct known_registers, 1 << MEMO_BITS);
  input->has_other_frames = image_section_named(&input->image, SFRAME_SECTION) ||
                            image_section_named(&input->image, DEBUG_FRAME_SECTION);
  list_code(input);
  measure_front(input);
  measure_unwind_tables(input);
  return true;
}

void input_close(struct input *input) {
  disassembler_close(&input->disassembler);
  image_close(&input->image);
  arena_release(&input->arena);
  *input = (struct input){0};
}

struct bytes input_code_from(const struct input *input, uint64_t address) {
  const struct code_range *range = input_code_at(input, address);
  if (!range)
    return (struct bytes){0};
  return (struct bytes){range->bytes + (address - range->start), range->end - address};
}

struct bytes input_decode(const struct input *input, uint64_t address,
                          struct instruction *instruction) {
  struct bytes code = input_code_from(input, address);
  if (code.size)
    input->target->decode(code, address, instruction);
  else
    *instruction = (struct instruction){.address = address, .kind = KIND_INVALID};
  return code;
}

void input_set_left_alone(struct input *input, const finding_vector *ranges) {
  finding_vector *known = &input->left_alone;
  if (known->count == ranges->count &&
      (!known->count || !memcmp(known->items, ranges->items, known->count * sizeof *known->items)))
    return;
  known->count = 0;
  vector_append(&input->arena, known, ranges->items, ranges->count);
  memset(input->known_liveness, 0, sizeof *input->known_liveness << MEMO_BITS);
}

// The survey has read the same tables, so reading them cannot fail here.
static void find_code_pointers(struct input *input) {
  struct arena scratch = {0};
  relocation_vector relocations = sound_relocations(&input->image, &scratch);
  vector_each (relocation, &relocations)
    if (relocation->kind == RELOCATION_RELATIVE && input_code_at(input, relocation->value))
      vector_push(&input->arena, &input->code_pointers, {relocation->slot, relocation->value});
  input->has_code_pointers = true;
  arena_release(&scratch);
}

uint64_t input_code_pointer_at(struct input *input, uint64_t slot) {
  if (!input->has_code_pointers)
    find_code_pointers(input);
  const struct code_pointer *pointer = vector_find(&input->code_pointers, slot);
  return pointer ? pointer->target : 0;
}

// The bytes that decide an instruction's effects, and their number. Zero if they are too many.
static uint64_t encoding_of(struct bytes code, const struct instruction *instruction) {
  bool ends_in_distance = instruction->displacement &&
                          instruction->displacement + sizeof(uint32_t) >= instruction->size;
  size_t size = ends_in_distance ? instruction->displacement : instruction->size;
  if (size >= sizeof(uint64_t) || code.size < sizeof(uint64_t))
    return 0;
  uint64_t bytes = load_le(code.data, sizeof bytes) & (((uint64_t)1 << size * 8) - 1);
  return bytes << 8 | size;
}

void input_find_effects(struct input *input, struct bytes code,
                        const struct instruction *instruction, struct effects *effects) {
  if (instruction->kind == KIND_INVALID) {
    *effects = (struct effects){.reads = ALL_REGISTERS, .writes = ALL_REGISTERS};
    return;
  }
  if (input->target->quick_effects && input->target->quick_effects(code.data, instruction, effects))
    return;
  uint64_t encoding = encoding_of(code, instruction);
  struct known_effects *known = &input->known_effects[memo_slot(encoding) % KNOWN_EFFECTS];
  if (!encoding || known->encoding != encoding) {
    known->encoding = encoding;
    input->target->effects(&input->disassembler, code.data, instruction, &known->effects);
  }
  *effects = known->effects;
}

struct effects input_effects(struct input *input, struct bytes code,
                             const struct instruction *instruction) {
  struct effects effects;
  input_find_effects(input, code, instruction, &effects);
  return effects;
}

struct step input_use_of_page(struct input *input, const struct instruction *page) {
  unsigned holder = STEP_NOTHING;
  struct instruction next = {.address = page->address};
  for (unsigned i = 0; i <= PAGE_USE_REACH; i++) {
    struct bytes code = input_decode(input, end_of(&next), &next);
    struct steps steps;
    input_list_plain_steps(input, code.data, &next, &steps);
    if (steps.count && !i) {
      holder = steps.items->result;
    } else if (steps.count && steps.items->base == holder) {
      steps.items->offset += (int64_t)page->target;
      return *steps.items;
    }
  }
  return (struct step){0};
}
