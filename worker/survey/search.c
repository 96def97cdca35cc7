// Finds the function in which glibc's loader searches one scope for a symbol, and the calls of it.
// The loader may be stripped, so it goes by what the code does. All of this must hold:
//
// - One function alone names the text that LD_DEBUG=symbols prints for each object, and loops over
//   the objects of a scope as the index expects (search_loop.c).
// - Passing an object that lacks the symbol has no effect. Before glibc 2.30, it could be an error.
// - It has a caller that computes the GNU hash of a name. Only such callers get the index.
#include <string.h>

#include "worker/survey/parts.h"

enum {
  GNU_HASH_SEED = 5381,
};

struct hunt {
  struct input *input;
  struct arena *arena;
  struct loader_search *found;
};

// Zero unless it is there exactly once.
static uint64_t address_of_text(const struct image *image, const char *text) {
  const struct section *section = image_section_named(image, ".rodata");
  if (!section || !section->bytes.size)
    return 0;
  const uint8_t *start = section->bytes.data;
  size_t size = strlen(text) + 1;
  const uint8_t *place = memmem(start, section->bytes.size, text, size);
  if (!place || memmem(place + 1, section->bytes.size - (size_t)(place + 1 - start), text, size))
    return 0;
  return section->header.sh_addr + (uint64_t)(place - start);
}

// Whether a register is given `value`, at once or as the rest of an address whose page is formed.
static bool forms_value(struct input *input, const struct region *region, uint64_t value) {
  bool has_page = false;
  bool has_rest = false;
  struct instruction instruction;
  for (uint64_t at = region->address; at < region->address + region->size; at += instruction.size) {
    struct bytes code = input_decode(input, at, &instruction);
    if (!instruction.size)
      break;
    if (instruction.kind != KIND_PLAIN)
      continue;
    struct steps steps;
    input_list_steps(input, code.data, &instruction, &steps);
    for (const struct step *step = steps.items; step < steps.items + steps.count; step++) {
      uint64_t offset = (uint64_t)step->offset;
      bool is_sum = step->kind == STEP_SUM && step->index == STEP_NOTHING;
      if (is_sum && step->base == STEP_NOTHING && offset == value)
        return true;
      has_page |= step->kind == STEP_PAGE && offset == value - value % SMALLEST_PAGE;
      has_rest |= is_sum && step->base != STEP_NOTHING && offset == value % SMALLEST_PAGE &&
                  step->base != input->target->steps->stack_pointer;
    }
  }
  return has_page && has_rest;
}

static const char *find_search(const struct hunt *hunt) {
  struct input *input = hunt->input;
  uint64_t text = address_of_text(&input->image, "symbol=%s;  lookup in file=%s [%lu]\n");
  unsigned namers = 0;
  unsigned loops = 0;
  vector_each (region, &input->regions) {
    if (!text || !forms_value(input, region, text))
      continue;
    namers++;
    if (loops_over_scope(input, region)) {
      loops++;
      hunt->found->search = region->address;
    }
  }
  if (!namers)
    return "no function of it reports a search as glibc's does";
  return loops == 1 ? NULL : "its search does not go through a scope in the way that bfarm knows";
}

static address_vector calls_in(const struct hunt *hunt, const struct region *region) {
  address_vector calls = {0};
  struct instruction instruction;
  for (uint64_t at = region->address; at < region->address + region->size; at += instruction.size) {
    input_decode(hunt->input, at, &instruction);
    if (instruction.kind == KIND_INVALID)
      return (address_vector){0};
    if (instruction.kind == KIND_CALL && instruction.target == hunt->found->search)
      vector_push(hunt->arena, &calls, at);
  }
  return calls;
}

static const char *find_calls(const struct hunt *hunt) {
  vector_each (region, &hunt->input->regions) {
    address_vector calls = calls_in(hunt, region);
    if (calls.count && forms_value(hunt->input, region, GNU_HASH_SEED))
      vector_append(hunt->arena, &hunt->found->calls, calls.items, calls.count);
  }
  return hunt->found->calls.count ? NULL : "no caller of its search computes a GNU hash";
}

static const struct symbol *variable_named(const symbol_vector *exported, const char *name) {
  vector_each (symbol, exported)
    if (symbol->section != SHN_UNDEF && symbol->type == STT_OBJECT && !strcmp(symbol->name, name))
      return symbol;
  return NULL;
}

static const char *find_variables(const struct hunt *hunt, const symbol_vector *exported) {
  const struct symbol *secure = variable_named(exported, "__libc_enable_secure");
  const struct symbol *debug = variable_named(exported, "_r_debug");
  const struct symbol *constants = variable_named(exported, "_rtld_global_ro");
  if (!secure || secure->size != sizeof(int32_t) || !debug || !constants)
    return "it does not export the variables of glibc's loader";
  if (!image_is_constant(&hunt->input->image, constants->address, constants->size))
    return "it does not make its settings read-only";
  hunt->found->secure = secure->address;
  hunt->found->debug = debug->address;
  hunt->found->constants = constants->address;
  hunt->found->constants_size = constants->size;
  return NULL;
}

static const char *find_all(const struct hunt *hunt, const symbol_vector *exported) {
  const struct image *image = &hunt->input->image;
  if (image_has_text(image, " with link time reference") ||
      image_has_text(image, " not defined in file "))
    return "like glibc's before 2.30, it stops a search at a library that has lost a versioned "
           "symbol, so none may be passed over";
  const char *doubt = find_variables(hunt, exported);
  doubt = doubt ? doubt : find_search(hunt);
  return doubt ? doubt : find_calls(hunt);
}

static void list_questions(const struct hunt *hunt, const struct region *region) {
  uint64_t end = region->address + region->size;
  struct instruction instruction;
  for (uint64_t at = region->address; at < end; at += instruction.size) {
    struct bytes code = input_decode(hunt->input, at, &instruction);
    struct processor_question question = {.address = at};
    if (instruction.kind == KIND_INVALID)
      return;
    if (hunt->input->target->match_question(code, &question) && question.size < end - at)
      vector_push(hunt->arena, &hunt->found->questions, question);
  }
}

void find_loader_search(struct input *input, const symbol_vector *exported, struct arena *arena,
                        struct loader_search *found) {
  if (!is_glibc_loader(exported))
    return;
  const struct hunt hunt = {input, arena, found};
  const char *doubt = find_all(&hunt, exported);
  if (doubt)
    *found = (struct loader_search){.doubt = doubt};
  else if (input->target->match_question)
    vector_each (region, &input->regions)
      list_questions(&hunt, region);
}
