// Which routine handles a function's exceptions. The format of a table is the routine's own affair,
// and so is what it makes of addresses: DMD's nests its call sites, and all of D's tell functions
// apart by the addresses of their tables, of which a copy has new ones. So a function is copied
// only under a routine that is known to do no more than look the place up in an ordinary table.
#include "worker/ir/input.h"

#include <string.h>

#include "common/unwind/exceptions.h"
#include "common/unwind/pointers.h"

struct runtime {
  const char *routine;  // Part of its name.
  const char *texts[2]; // An image that holds either is taken to hold the routine.
  bool has_handlers;    // Or else only cleanups.
};

static const struct runtime runtimes[] = {
    {"__gxx_personality", {"N10__cxxabiv117__class_type_infoE"}, true},
    {"rust_eh_personality", {"run with `RUST_BACKTRACE="}, true},
    {"__gnat_personality", {"Execution terminated by abort of environment task"}, true},
    {"__gccgo_personality", {"runtime.gopanic"}, true},
    {"__gnu_objc_personality", {0}, true},
    // glibc has a routine that looks this one up, or the routine itself if it is linked statically.
    {"__gcc_personality",
     {"__gcc_personality_v0", "glibc detected an invalid stdio handle"},
     false},
};

struct routine {
  uint64_t address;              // Zero if it is imported.
  const struct runtime *runtime; // By its name, if that is known.
  bool is_named;
  bool has_handlers; // Looked for only if it has no name.
};

struct census {
  const struct input *input;
  struct arena arena;
  symbol_vector exported;
  symbol_vector symbols;
  relocation_vector relocations;
  VECTOR(struct routine) routines;
  uint32_t *routine_of; // By CIE.
};

static void take_name(struct routine *routine, const char *name) {
  routine->is_named = true;
  for (size_t i = 0; i < COUNT_OF(runtimes); i++)
    if (strstr(name, runtimes[i].routine))
      routine->runtime = &runtimes[i];
}

// An imported routine may have the address of its PLT stub.
static void find_names(struct routine *routine, const symbol_vector *symbols) {
  vector_each (symbol, symbols)
    if (symbol->address == routine->address && symbol->type == STT_FUNC)
      take_name(routine, symbol->name);
}

static struct routine locate_routine(const struct census *census, const struct cie *cie) {
  struct routine routine = {.address = cie->personality};
  if (!(cie->personality_encoding & DW_EH_PE_indirect))
    return routine;
  const struct relocation *relocation = vector_find(&census->relocations, cie->personality);
  if (!relocation) {
    struct cursor slot =
        cursor_over(image_bytes_at(&census->input->image, cie->personality), "data");
    return (struct routine){.address = cursor_u64(&slot)};
  }
  if (!relocation->symbol || relocation->symbol >= census->exported.count)
    return (struct routine){.address = relocation->value};
  routine.address = 0;
  take_name(&routine, census->exported.items[relocation->symbol].name);
  return routine;
}

static uint32_t add_routine(struct census *census, const struct cie *cie) {
  struct routine routine = locate_routine(census, cie);
  for (uint32_t i = 0; routine.address && i < census->routines.count; i++)
    if (census->routines.items[i].address == routine.address)
      return i;
  if (routine.address) {
    find_names(&routine, &census->exported);
    find_names(&routine, &census->symbols);
  }
  vector_push(&census->arena, &census->routines, routine);
  return (uint32_t)census->routines.count - 1;
}

// A table that cannot be read may hold anything.
static void find_handlers(struct census *census) {
  const struct input *input = census->input;
  vector_each (fde, &input->frames.fdes) {
    uint32_t index = census->routine_of[fde->cie];
    struct routine *routine = index == NO_INDEX ? NULL : &census->routines.items[index];
    if (!routine || routine->is_named || routine->has_handlers || !fde->lsda)
      continue;
    struct exception_table table;
    struct error ignored;
    routine->has_handlers =
        !exception_table_read(&input->image, fde, &census->arena, &table, &ignored) ||
        table.actions.size;
  }
}

// A text may be there without its routine, and must not then vouch for that of DMD, LDC or GDC.
static bool holds_runtime_of_d(const struct image *image) {
  return image_has_text(image, "dwarfeh(") || image_has_text(image, "gcc.deh(");
}

static bool may_be_unnamed(const struct census *census, const struct runtime *runtime) {
  vector_each (routine, &census->routines)
    if (routine->runtime == runtime)
      return false;
  for (size_t i = 0; i < COUNT_OF(runtime->texts) && runtime->texts[i]; i++)
    if (image_has_text(&census->input->image, runtime->texts[i]))
      return true;
  return false;
}

// A stripped image shows only which runtimes it holds, and each of those explains one routine. With
// one routine too many, any of them may be the stranger, but one with handlers is not that of C.
static bool is_explained(const struct census *census, bool has_handlers) {
  size_t unnamed = 0;
  vector_each (routine, &census->routines)
    unnamed += !routine->is_named && (routine->has_handlers || !has_handlers);
  size_t explained = 0;
  for (size_t i = 0; i < COUNT_OF(runtimes) && explained < unnamed; i++)
    explained +=
        (runtimes[i].has_handlers || !has_handlers) && may_be_unnamed(census, &runtimes[i]);
  return explained == unnamed && !(unnamed && holds_runtime_of_d(&census->input->image));
}

static bool take_census(struct census *census) {
  const struct image *image = &census->input->image;
  const struct frames *frames = &census->input->frames;
  struct error ignored;
  if (!image_symbols(image, SHT_DYNSYM, &census->arena, &census->exported, &ignored) ||
      !image_symbols(image, SHT_SYMTAB, &census->arena, &census->symbols, &ignored) ||
      !image_relocations(image, &census->arena, &census->relocations, &ignored))
    return false;
  census->routine_of = arena_new_array(&census->arena, uint32_t, frames->cies.count);
  for (size_t i = 0; i < frames->cies.count; i++)
    census->routine_of[i] =
        frames->cies.items[i].personality ? add_routine(census, &frames->cies.items[i]) : NO_INDEX;
  find_handlers(census);
  return true;
}

static void judge_personalities(struct input *input) {
  input->has_known_personality = arena_new_array(&input->arena, bool, input->frames.cies.count);
  struct census census = {.input = input};
  if (take_census(&census)) {
    bool knows_handlers = is_explained(&census, true);
    bool knows_all = knows_handlers && is_explained(&census, false);
    for (size_t i = 0; i < input->frames.cies.count; i++) {
      if (census.routine_of[i] == NO_INDEX)
        continue;
      const struct routine *routine = &census.routines.items[census.routine_of[i]];
      input->has_known_personality[i] = routine->is_named       ? routine->runtime != NULL
                                        : routine->has_handlers ? knows_handlers
                                                                : knows_all;
    }
  }
  arena_release(&census.arena);
}

bool input_has_unknown_personality(struct input *input, const struct fde *fde) {
  if (!input->frames.cies.items[fde->cie].personality)
    return false;
  if (!input->has_known_personality)
    judge_personalities(input);
  return !input->has_known_personality[fde->cie];
}
