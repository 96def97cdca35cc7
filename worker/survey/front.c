// Tables are large enough for numbers to fall into them by chance, so for those only a table's
// start counts. Code that forms the address of .dynamic goes on to read the tables that it names,
// but the address also lies unused in the GOT and in musl's undecoded entry code. It is the end
// of the array before it too. A loop over the entries may name only a later word.
#include "worker/survey/front.h"

#include "common/elf/front.h"
#include "worker/ir/target.h"

enum {
  WORD = sizeof(uint64_t),
  HALF = sizeof(uint32_t),
  LONGEST_ARRAY = 4096,
  LONGEST_WAY_TO_A_USE = 64, // In instructions.
};

static const struct section *front_section_at(const struct input *input, uint64_t address) {
  if (!input_is_near_front(input, address))
    return NULL;
  const struct section *section = image_section_at(&input->image, address);
  return section &&
                 (is_description(section) || is_loader_table(section) || is_unwind_table(section))
             ? section
             : NULL;
}

static void note(const struct front_watch *watch, uint64_t start) {
  vector_push(watch->arena, watch->references, {start, 0, REFERENCE_FRONT});
}

static void note_pointer(const struct front_watch *watch, uint64_t address) {
  const struct section *section = front_section_at(watch->input, address);
  if (section)
    note(watch, section->header.sh_addr);
  else if (input_is_in_dynamic(watch->input, address))
    note(watch, watch->input->dynamic_address);
}

// Linkers start a position-independent image at zero.
static bool leads_to_header(const struct input *input, uint64_t address) {
  return (input->header_address || input->image.position_independent) &&
         (address - input->header_address < sizeof(Elf64_Ehdr) ||
          (address && address == input->header_slot));
}

// The header leads to the dynamic section, and its address may be handed anywhere.
static void note_way_to_dynamic(const struct front_watch *watch, uint64_t address) {
  const struct input *input = watch->input;
  if (input->image.position_independent &&
      (input_is_in_dynamic(input, address) || leads_to_header(input, address)))
    vector_push(watch->arena, watch->references, {input->dynamic_address, 0, REFERENCE_SOUGHT});
}

static void note_sure_pointer(const struct front_watch *watch, uint64_t address) {
  note_pointer(watch, address);
  note_way_to_dynamic(watch, address);
}

static bool holds(register_set holders, unsigned number) {
  return holders & REGISTER_BIT(number);
}

static bool is_argument(const struct step_hooks *hooks, register_set holders) {
  for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++)
    if (holds(holders, hooks->arguments[i]))
      return true;
  return false;
}

// Whether the code from `source` on accesses memory through the address that is formed
// there, hands it on, or keeps it for long. The end of an array is only compared.
static bool is_followed(struct input *input, uint64_t source) {
  const struct step_hooks *hooks = input->target->steps;
  register_set holders = 0;
  struct instruction next;
  for (unsigned i = 0; i < LONGEST_WAY_TO_A_USE && (holders || !i);
       i++, source = next.kind == KIND_JUMP ? next.target : end_of(&next)) {
    struct bytes code = input_decode(input, source, &next);
    if (next.kind == KIND_RETURN)
      return holds(holders, hooks->result);
    bool leaves = is_call(&next) || next.kind == KIND_INDIRECT_JUMP ||
                  (is_direct_branch(&next) &&
                   (input_region_at(input, next.target) != input_region_at(input, source) ||
                    input_region_at(input, source) == NO_INDEX));
    if (leaves && is_argument(hooks, holders))
      return true;
    struct steps steps;
    input_list_plain_steps(input, code.data, &next, &steps);
    for (const struct step *step = steps.items; step < steps.items + steps.count; step++) {
      bool takes = !i || holds(holders, step->base) || holds(holders, step->index);
      if (step->kind == STEP_STORE ? takes || holds(holders, step->result)
                                   : takes && step->kind == STEP_LOAD)
        return true;
      if (step->kind != STEP_STORE && step->result != STEP_NOTHING)
        holders =
            takes ? holders | REGISTER_BIT(step->result) : holders & ~REGISTER_BIT(step->result);
    }
    holders &= ~(steps.spoiled | (is_call(&next) ? input->target->call_clobbered : 0));
  }
  return holders;
}

void front_note_use(struct front_watch *watch, uint64_t source, uint64_t address) {
  uint64_t distance = watch->input->dynamic_address - address;
  watch->forms_address_below |= distance && distance <= LONGEST_ARRAY;
  watch->uses_header |= watch->input->header_address && leads_to_header(watch->input, address);
  note_way_to_dynamic(watch, address);
  if (distance || is_followed(watch->input, source))
    note_pointer(watch, address);
  else
    watch->forms_dynamic = true;
}

void front_end_function(struct front_watch *watch, uint64_t function) {
  if (watch->forms_dynamic && !watch->forms_address_below)
    note_pointer(watch, watch->input->dynamic_address);
  if (watch->uses_header)
    vector_push(watch->arena, watch->references,
                {watch->input->header_address, function, REFERENCE_FRONT});
  watch->forms_dynamic = watch->forms_address_below = watch->uses_header = false;
}

// Start-up code that registers unwind records names its own, which need not be the first, or else
// the terminator.
static bool starts_record(const struct input *input, const struct section *section,
                          uint64_t address) {
  uint64_t offset = address - section->header.sh_addr;
  if (section->header.sh_addr != input->frames.address || offset % HALF)
    return false;
  if (offset + WORD > section->bytes.size)
    return true;
  uint64_t distance = load_le(section->bytes.data + offset + HALF, HALF);
  return vector_find(&input->frames.cies, distance ? offset + HALF - distance : offset);
}

void front_note_number(const struct front_watch *watch, uint64_t number) {
  note_way_to_dynamic(watch, number);
  const struct section *section = front_section_at(watch->input, number);
  if (section && (is_description(section) || number == section->header.sh_addr ||
                  starts_record(watch->input, section, number)))
    note(watch, section->header.sh_addr);
}

static bool is_address(const struct symbol *symbol) {
  return symbol->section != SHN_UNDEF && symbol->section != SHN_ABS && symbol->type != STT_TLS &&
         symbol->type != STT_SECTION;
}

// The runtime of clang's cross-DSO CFI, in another image, searches for __cfi_check from the symbol
// table up to the strings. Unless it finds them in that order in one segment, it checks no call.
static void note_symbol_search(const struct front_watch *watch) {
  const struct image *image = &watch->input->image;
  uint64_t symbols, strings;
  if (!image_dynamic_value(image, DT_SYMTAB, &symbols) ||
      !image_dynamic_value(image, DT_STRTAB, &strings))
    return;
  vector_each (section, &image->sections)
    if (section->header.sh_addr >= symbols && section->header.sh_addr <= strings)
      note_pointer(watch, section->header.sh_addr);
}

void front_note_tables(const struct front_watch *watch, const symbol_vector *exported,
                       const relocation_vector *relocations) {
  vector_each (symbol, exported) {
    if (is_address(symbol) && !input_is_in_dynamic(watch->input, symbol->address))
      note_pointer(watch, symbol->address);
    if (is_address(symbol) && !strcmp(symbol->name, "__cfi_check"))
      note_symbol_search(watch);
  }
  vector_each (relocation, relocations) {
    note_pointer(watch, relocation->slot);
    if (relocation->kind == RELOCATION_RELATIVE)
      note_sure_pointer(watch, relocation->value);
    else if (relocation->kind == RELOCATION_SYMBOL && relocation->symbol < exported->count &&
             exported->items[relocation->symbol].section != SHN_UNDEF)
      note_sure_pointer(watch, exported->items[relocation->symbol].address + relocation->value);
  }
}

// Pointers at a fixed load address, and distances from themselves at any.
void front_note_data(const struct front_watch *watch, const struct section *section) {
  const struct input *input = watch->input;
  uint64_t address = section->header.sh_addr;
  struct bytes bytes = section->bytes;
  for (size_t at = -address % WORD; !input->image.position_independent && at + WORD <= bytes.size;
       at += WORD) {
    uint64_t word = load_le(bytes.data + at, WORD);
    if (input_is_near_front(input, word))
      front_note_number(watch, word);
  }
  for (size_t at = -address % HALF; at + HALF <= bytes.size; at += HALF) {
    uint64_t target = address + at + (uint64_t)(int32_t)load_le(bytes.data + at, HALF);
    const struct section *front =
        input_is_near_front(input, target) ? front_section_at(input, target) : NULL;
    if (front && front->header.sh_addr == target)
      note(watch, target);
  }
}
