// The tests for DT_RELA may lie anywhere, and look like those of any reader of ELF files. So the
// evidence is the step before them, near the place where the program gets its headers. Most users
// of dl_iterate_phdr only unwind or name addresses, and their callbacks test for other types of
// segment than PT_DYNAMIC. One that tests for none may hand the headers on.
#include "worker/survey/own_relocations.h"

#include <limits.h>

enum {
  LONGEST_HELPER = 2048, // In bytes.
  // Functions that are called later may be anything, and many compare errno or a descriptor with 2.
  NEAR_HELPERS = 2,
};

struct signs {
  uint64_t gets_headers_at; // The first such instruction, or zero.
  bool loses_headers;       // They go where this search cannot follow.
  bool tests_for_dynamic;
  bool tests_type;
  bool has_switch;
};

// One pass over a function in the order of its addresses, which ignores where its branches lead.
struct reading {
  struct input *input;
  struct signs *signs;
  uint64_t address;
  register_set numbers;
  register_set addresses;
  register_set loaded_types; // They got as many bytes from memory as a segment's type has.
  uint64_t values[STEP_REGISTERS];
  bool names_dynamic;
  bool tests_type;
};

bool may_ask_for_link_map(const symbol_vector *exported) {
  // A copy relocation makes a program define the variable.
  vector_each (symbol, exported)
    if (!strcmp(symbol->name, "_r_debug"))
      return true;
  return symbols_import(exported, "dlinfo") || symbols_import(exported, "dladdr1");
}

static void find_header_sources(struct input *input) {
  struct arena scratch = {0};
  symbol_vector symbols = sound_symbols(&input->image, SHT_DYNSYM, &scratch);
  relocation_vector relocations = {0};
  if (symbols_import(&symbols, "dl_iterate_phdr") || symbols_import(&symbols, "getauxval"))
    relocations = sound_relocations(&input->image, &scratch);
  vector_each (relocation, &relocations) {
    const char *name = relocation->symbol ? symbols.items[relocation->symbol].name : "";
    bool calls_back = !strcmp(name, "dl_iterate_phdr");
    if (calls_back || !strcmp(name, "getauxval"))
      vector_push(&input->arena, &input->header_sources,
                  {relocation->slot, calls_back, relocation->kind == RELOCATION_PLT_SLOT});
  }
  input->has_header_sources = true;
  arena_release(&scratch);
}

static const struct header_source *source_used_by(const struct input *input,
                                                  const struct instruction *instruction) {
  if (!input->header_sources.count)
    return NULL;
  if (instruction->use == USE_MEMORY)
    return vector_find(&input->header_sources, instruction->target);
  bool is_transfer = instruction->kind == KIND_CALL || is_direct_branch(instruction);
  return is_transfer && input_is_in_plt(input, instruction->target)
             ? vector_find(&input->header_sources,
                           input->target->slot_of_stub(input, instruction->target))
             : NULL;
}

// Linkers start a position-independent image at zero.
static bool lies_in_elf_header(uint64_t address) {
  return address < sizeof(Elf64_Ehdr);
}

static bool is_in(register_set set, unsigned number) {
  return set & REGISTER_BIT(number);
}

static void forget(struct reading *reading, register_set registers) {
  reading->numbers &= ~registers;
  reading->addresses &= ~registers;
  reading->loaded_types &= ~registers;
}

// A loop that tests for several types may load the type after the place of all tests but the first.
static void compare(struct reading *reading, const struct step *step) {
  if (step->size != sizeof(Elf64_Word) || !is_in(reading->numbers, step->index))
    return;
  uint64_t number = reading->values[step->index];
  bool is_type =
      (number >= PT_LOAD && number <= PT_TLS) || (number >= PT_LOOS && number <= PT_HIOS);
  reading->names_dynamic |= number == PT_DYNAMIC;
  reading->tests_type |= is_type && is_in(reading->loaded_types, step->base);
}

static void get_headers(struct reading *reading) {
  if (!reading->signs->gets_headers_at)
    reading->signs->gets_headers_at = reading->address;
}

static void take_step(struct reading *reading, const struct step *step) {
  if (step->kind == STEP_COMPARE)
    compare(reading, step);
  if (step->kind >= STEP_STORE)
    return;
  bool is_plain = step->index == STEP_NOTHING;
  bool is_sum = is_plain && (step->kind == STEP_SUM || step->kind == STEP_PAGE);
  bool has_base = step->base != STEP_NOTHING;
  bool is_address = is_plain && (step->is_relative || step->kind == STEP_PAGE ||
                                 is_in(reading->addresses, step->base));
  bool is_number = !is_address && (!has_base || is_in(reading->numbers, step->base));
  bool is_type = step->kind == STEP_LOAD
                     ? step->size == sizeof(Elf64_Word)
                     : is_sum && !step->offset && is_in(reading->loaded_types, step->base);
  uint64_t value = (has_base ? reading->values[step->base] : 0) + (uint64_t)step->offset;
  if (is_address && step->kind != STEP_PAGE) {
    if (lies_in_elf_header(value))
      get_headers(reading);
    reading->signs->loses_headers |= !!vector_find(&reading->input->header_sources, value);
  }
  register_set result = step->result == STEP_NOTHING ? 0 : REGISTER_BIT(step->result);
  forget(reading, result);
  reading->values[step->result] = value;
  reading->addresses |= is_sum && is_address ? result : 0;
  reading->numbers |= is_sum && is_number ? result : 0;
  reading->loaded_types |= is_type ? result : 0;
}

enum role {
  ROLE_USER,     // Its calls for the headers are judged.
  ROLE_SEQUEL,   // The rest of a user, once it has the headers. Its next helpers are read too.
  ROLE_CALLBACK, // All its helpers are read.
  ROLE_HELPER,
};

static void read_function(struct input *input, uint64_t address, enum role role,
                          struct signs *signs);

static void ask_for_headers(struct reading *reading, const struct header_source *source) {
  unsigned first = reading->input->target->steps->arguments[0];
  if (!source->calls_back) {
    reading->signs->loses_headers |=
        !is_in(reading->numbers, first) || reading->values[first] == AT_PHDR;
    return;
  }
  struct signs callback = {0};
  if (is_in(reading->addresses, first))
    read_function(reading->input, reading->values[first], ROLE_CALLBACK, &callback);
  get_headers(reading);
  reading->signs->tests_for_dynamic |= callback.tests_for_dynamic;
  reading->signs->loses_headers |= callback.has_switch || !callback.tests_type;
}

static void take_instruction(struct reading *reading, const uint8_t *code,
                             const struct instruction *instruction) {
  struct steps steps;
  input_list_steps(reading->input, code, instruction, &steps);
  for (unsigned i = 0; i < steps.count; i++)
    take_step(reading, &steps.items[i]);
  forget(reading, steps.spoiled);
}

static void read_function(struct input *input, uint64_t address, enum role role,
                          struct signs *signs) {
  const struct region *region = input_region_around(input, address);
  if (!region || (role == ROLE_HELPER && region->size > LONGEST_HELPER))
    return;
  struct reading reading = {.input = input, .signs = signs};
  unsigned helpers = role == ROLE_CALLBACK ? UINT_MAX : role == ROLE_SEQUEL ? NEAR_HELPERS : 0;
  struct instruction instruction;
  for (uint64_t at = address; at - region->address < region->size; at += instruction.size) {
    reading.address = at;
    struct bytes code = input_decode(input, at, &instruction);
    const struct header_source *source = source_used_by(input, &instruction);
    if (source && instruction.kind != KIND_PLAIN) {
      if (role == ROLE_USER)
        ask_for_headers(&reading, source);
    } else if (instruction.kind != KIND_INVALID) {
      take_instruction(&reading, code.data, &instruction);
    }
    signs->has_switch |= role == ROLE_CALLBACK && instruction.kind == KIND_INDIRECT_JUMP;
    uint64_t callee = helpers ? input_destination_of(input, &instruction) : 0;
    const struct region *helper = callee ? input_region_around(input, callee) : NULL;
    if (helper && helper != region && !input_is_in_plt(input, callee)) {
      helpers--;
      read_function(input, callee, ROLE_HELPER, signs);
    }
    if (is_call(&instruction))
      forget(&reading, input->target->call_clobbered);
  }
  // Most helpers have nothing to do with headers, and may well compare an argument with 2.
  signs->tests_for_dynamic |= reading.names_dynamic && (reading.tests_type || role != ROLE_HELPER);
  signs->tests_type |= reading.tests_type;
}

// A quick look, since nearly all functions have nothing to do with the headers.
static bool may_get_headers(const struct input *input, const struct instruction *instruction) {
  if (instruction->use != USE_NONE && lies_in_elf_header(instruction->target))
    return true;
  if (instruction->use == USE_PAGE)
    vector_each (source, &input->header_sources)
      if (!source->is_for_plt && source->slot - instruction->target < SMALLEST_PAGE)
        return true;
  return source_used_by(input, instruction);
}

bool may_seek_dynamic_segment(struct input *input, const struct scanned_region *region) {
  if (!input->image.position_independent)
    return false;
  if (!input->has_header_sources)
    find_header_sources(input);
  size_t first = 0;
  while (first < region->count && !may_get_headers(input, &region->instructions[first]))
    first++;
  if (first == region->count)
    return false;
  struct signs signs = {0};
  read_function(input, region->instructions->address, ROLE_USER, &signs);
  if (signs.gets_headers_at)
    read_function(input, signs.gets_headers_at, ROLE_SEQUEL, &signs);
  return signs.loses_headers || (signs.gets_headers_at && signs.tests_for_dynamic);
}
