// The tests for DT_RELA may lie anywhere, and look like those of any reader of ELF files. So the
// evidence is the step before them, near the place where the program gets its headers. Most users
// of dl_iterate_phdr only unwind or name addresses, and their callbacks test for other types of
// segment than PT_DYNAMIC. One that tests for none may hand the headers on. An import counts
// against the file until a call of it has been found harmless.
#include "worker/survey/own_relocations.h"

#include <limits.h>

enum {
  LONGEST_HELPER = 2048, // In bytes.
  // Functions that are called later may be anything, and many compare errno or a descriptor with 2.
  NEAR_HELPERS = 2,
};

enum way {
  WAY_CALLBACK,
  WAY_VECTOR,
  WAY_BASE,     // It fills a Dl_info, which has the address of the ELF header.
  WAY_OBJECT,   // It fills a struct dl_find_object, which has that and the link map.
  WAY_LINK_MAP, // No call is harmless.
  WAY_NONE,
};

// Offsets in those results.
enum {
  ELF_HEADER = 8,
  LINK_MAP = 24,
};

// With an address made up for the stack pointer, local variables are like any others. It is taken
// to stay the same throughout a function's body.
#define STACK_POINTER ((uint64_t)1 << 56)

struct signs {
  bool iterates;
  bool reads_elf_header; // Its address, from a result.
  bool loses_headers;    // They go where this search cannot follow.
  bool names_dynamic;    // It compares anything with that number.
  bool tests_for_dynamic;
  bool tests_type;
  bool has_switch;
};

// One pass over a function in the order of its addresses, which ignores where its branches lead.
struct reading {
  struct input *input;
  struct signs *signs;
  unsigned helpers; // How many more of its callees are to be read.
  uint64_t result;  // The local variable that was filled last, or zero.
  bool result_has_link_map;
  register_set numbers;
  register_set addresses;
  register_set loaded_types; // They got as many bytes from memory as a segment's type has.
  uint64_t values[STEP_REGISTERS];
  bool names_dynamic;
  bool tests_type;
};

static enum way way_of(const struct symbol *symbol) {
  static const char *const names[] = {
      [WAY_CALLBACK] = "dl_iterate_phdr", [WAY_VECTOR] = "getauxval", [WAY_BASE] = "dladdr",
      [WAY_OBJECT] = "_dl_find_object",   [WAY_LINK_MAP] = "dlinfo",  "dladdr1"};
  // A copy relocation makes a program define the variable.
  if (!strcmp(symbol->name, "_r_debug"))
    return WAY_LINK_MAP;
  for (unsigned i = 0; symbol->section == SHN_UNDEF && i < COUNT_OF(names); i++)
    if (!strcmp(symbol->name, names[i]))
      return i < WAY_LINK_MAP ? i : WAY_LINK_MAP;
  return WAY_NONE;
}

void note_imported_ways(const struct input *input, const symbol_vector *exported,
                        struct arena *arena, reference_vector *references) {
  for (size_t i = 0; i < exported->count; i++) {
    enum way way = way_of(&exported->items[i]);
    if (way == WAY_LINK_MAP || (way != WAY_NONE && input->image.position_independent))
      vector_push(arena, references, {input->dynamic_address, i, REFERENCE_SOUGHT});
  }
}

static bool has_header_sources(struct input *input) {
  if (input->has_header_sources || !input->image.position_independent)
    return input->header_sources.count;
  struct arena scratch = {0};
  symbol_vector symbols = sound_symbols(&input->image, SHT_DYNSYM, &scratch);
  bool imports = false;
  vector_each (symbol, &symbols)
    imports |= way_of(symbol) < WAY_LINK_MAP;
  relocation_vector relocations = {0};
  if (imports)
    relocations = sound_relocations(&input->image, &scratch);
  vector_each (relocation, &relocations) {
    enum way way = relocation->symbol ? way_of(&symbols.items[relocation->symbol]) : WAY_NONE;
    if (way < WAY_LINK_MAP)
      vector_push(&input->arena, &input->header_sources,
                  {relocation->slot, relocation->symbol, (uint8_t)way,
                   relocation->kind == RELOCATION_PLT_SLOT});
  }
  input->has_header_sources = true;
  arena_release(&scratch);
  return input->header_sources.count;
}

static const struct header_source *source_behind(struct input *input, uint64_t stub) {
  uint64_t slot = input_slot_behind(input, stub);
  return slot ? vector_find(&input->header_sources, slot) : NULL;
}

static const struct header_source *source_used_by(struct input *input,
                                                  const struct instruction *instruction) {
  if (instruction->use == USE_MEMORY)
    return vector_find(&input->header_sources, instruction->target);
  bool is_transfer = instruction->kind == KIND_CALL || is_direct_branch(instruction);
  return is_transfer ? source_behind(input, instruction->target) : NULL;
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

static void read_result(struct reading *reading, uint64_t address, unsigned size) {
  reading->signs->reads_elf_header |= reading->result + ELF_HEADER - address < size;
  reading->signs->loses_headers |=
      reading->result_has_link_map && reading->result + LINK_MAP - address < size;
}

static void lose_result(struct reading *reading) {
  read_result(reading, reading->result, UINT_MAX);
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
  if (is_address && step->kind != STEP_PAGE)
    reading->signs->loses_headers |= !!vector_find(&reading->input->header_sources, value);
  if (is_address && step->kind == STEP_LOAD && reading->result)
    read_result(reading, value, step->size);
  register_set result = step->result == STEP_NOTHING ? 0 : REGISTER_BIT(step->result);
  forget(reading, result);
  reading->values[step->result] = value;
  reading->addresses |= is_sum && is_address ? result : 0;
  reading->numbers |= is_sum && is_number ? result : 0;
  reading->loaded_types |= is_type ? result : 0;
}

enum role {
  ROLE_USER,     // Its calls for the headers are judged, and the next helpers after each read.
  ROLE_CALLBACK, // All its helpers are read.
  ROLE_HELPER,
};

static void read_function(struct input *input, uint64_t address, enum role role,
                          struct signs *signs);

static void read_callback(struct reading *reading, unsigned argument) {
  struct signs callback = {0};
  if (is_in(reading->addresses, argument))
    read_function(reading->input, reading->values[argument], ROLE_CALLBACK, &callback);
  reading->signs->tests_for_dynamic |= callback.names_dynamic || callback.tests_for_dynamic;
  reading->signs->loses_headers |= callback.has_switch || !callback.tests_type;
}

static void ask_for_headers(struct reading *reading, enum way way, bool returns_here) {
  const uint8_t *arguments = reading->input->target->steps->arguments;
  struct signs *signs = reading->signs;
  if (way == WAY_VECTOR) {
    signs->loses_headers |=
        !is_in(reading->numbers, arguments[0]) || reading->values[arguments[0]] == AT_PHDR;
    return;
  }
  reading->helpers = NEAR_HELPERS;
  if (way == WAY_CALLBACK) {
    signs->iterates = true;
    read_callback(reading, arguments[0]);
    return;
  }
  uint64_t result = reading->values[arguments[1]];
  bool is_local = is_in(reading->addresses, arguments[1]) && result > STACK_POINTER / 2;
  reading->result = is_local ? result : 0;
  reading->result_has_link_map = way == WAY_OBJECT;
  if (!is_local)
    lose_result(reading);
  signs->loses_headers |= !returns_here;
}

static bool passes(const struct reading *reading, register_set kind, uint64_t value) {
  const uint8_t *arguments = reading->input->target->steps->arguments;
  for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++)
    if (is_in(kind, arguments[i]) && reading->values[arguments[i]] == value)
      return true;
  return false;
}

static void follow_call(struct reading *reading, const struct region *caller,
                        const struct instruction *instruction) {
  struct input *input = reading->input;
  uint64_t callee = input_destination_of(input, instruction);
  const struct region *helper = callee ? input_region_around(input, callee) : NULL;
  // Further on, the same place on the stack may hold another variable, as it does in libgcc.
  if (reading->result && reading->helpers &&
      (is_call(instruction) || (helper && helper != caller)) &&
      passes(reading, reading->addresses, reading->result))
    lose_result(reading);
  if (!reading->helpers || !helper || helper == caller || input_is_in_plt(input, callee))
    return;
  reading->helpers--;
  reading->signs->tests_for_dynamic |= passes(reading, reading->numbers, PT_DYNAMIC);
  read_function(input, callee, ROLE_HELPER, reading->signs);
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
  struct reading reading = {
      .input = input, .signs = signs, .helpers = role == ROLE_CALLBACK ? UINT_MAX : 0};
  unsigned stack_pointer = input->target->steps->stack_pointer;
  struct instruction instruction;
  for (uint64_t at = address; at - region->address < region->size; at += instruction.size) {
    reading.addresses |= REGISTER_BIT(stack_pointer);
    reading.values[stack_pointer] = STACK_POINTER;
    struct bytes code = input_decode(input, at, &instruction);
    const struct header_source *source = source_used_by(input, &instruction);
    if (source && instruction.kind != KIND_PLAIN) {
      if (role == ROLE_USER)
        ask_for_headers(&reading, source->way, is_call(&instruction));
    } else if (instruction.kind != KIND_INVALID) {
      take_instruction(&reading, code.data, &instruction);
      follow_call(&reading, region, &instruction);
    }
    signs->has_switch |= role == ROLE_CALLBACK && instruction.kind == KIND_INDIRECT_JUMP;
    if (is_call(&instruction))
      forget(&reading, input->target->call_clobbered);
  }
  // Most helpers have nothing to do with headers, and may well compare an argument with 2.
  signs->names_dynamic |= reading.names_dynamic && role != ROLE_HELPER;
  signs->tests_for_dynamic |= reading.names_dynamic && reading.tests_type;
  signs->tests_type |= reading.tests_type;
}

// A quick look, since nearly all functions have nothing to do with the headers.
static bool may_get_headers(struct input *input, const struct instruction *instruction) {
  if (instruction->use == USE_PAGE)
    vector_each (source, &input->header_sources)
      if (!source->is_for_plt && source->slot - instruction->target < SMALLEST_PAGE)
        return true;
  return source_used_by(input, instruction);
}

static bool may_seek_dynamic_segment(struct input *input, uint64_t function) {
  struct signs signs = {0};
  read_function(input, function, ROLE_USER, &signs);
  return signs.loses_headers || (signs.iterates && signs.names_dynamic) ||
         ((signs.iterates || signs.reads_elf_header) && signs.tests_for_dynamic);
}

void judge_calls_for_headers(struct input *input, const struct scanned_region *region,
                             struct arena *arena, reference_vector *references) {
  if (!has_header_sources(input))
    return;
  size_t first = 0;
  while (first < region->count && !may_get_headers(input, &region->instructions[first]))
    first++;
  if (first == region->count)
    return;
  if (may_seek_dynamic_segment(input, region->instructions->address)) {
    vector_push(arena, references, {input->dynamic_address, 0, REFERENCE_SOUGHT});
    return;
  }
  for (size_t i = first; i < region->count; i++) {
    const struct header_source *source = source_used_by(input, &region->instructions[i]);
    if (source)
      vector_push(arena, references, {input->dynamic_address, source->symbol, REFERENCE_CLEARED});
  }
}

void note_blind_call_for_headers(struct input *input, uint64_t target, struct arena *arena,
                                 reference_vector *references) {
  if (has_header_sources(input) &&
      (vector_find(&input->header_sources, target) || source_behind(input, target)))
    vector_push(arena, references, {input->dynamic_address, 0, REFERENCE_SOUGHT});
}
