// Which routine reads a function's exception table. Those of C, C++, Objective-C, Ada, gccgo and
// Rust read the whole format. Others know only what their own compiler writes: LDC's and Crystal's
// take no base for landing pads, nor does compiler-rt's for C, and all of D's tell functions apart
// by the addresses of their tables.
#include "worker/ir/input.h"

#include <string.h>

#include "common/unwind/pointers.h"

enum standing {
  UNNAMED,
  GENERAL,
  FOREIGN,
};

struct tables {
  const struct image *image;
  symbol_vector exported;
  symbol_vector symbols;
  relocation_vector relocations;
};

static enum standing standing_of_name(const char *name) {
  static const char *const general[] = {"__gxx_personality",   "__gcc_personality",
                                        "__gnat_personality",  "__gnu_objc_personality",
                                        "__gccgo_personality", "rust_eh_personality"};
  for (size_t i = 0; i < COUNT_OF(general); i++)
    if (strstr(name, general[i]))
      return GENERAL;
  return FOREIGN;
}

// An imported routine may have the address of its PLT stub.
static enum standing standing_at(const symbol_vector *symbols, uint64_t address) {
  enum standing standing = UNNAMED;
  vector_each (symbol, symbols)
    if (symbol->address == address && symbol->type == STT_FUNC && standing != GENERAL)
      standing = standing_of_name(symbol->name);
  return standing;
}

static enum standing standing_of(const struct tables *tables, const struct cie *cie) {
  uint64_t address = cie->personality;
  if (cie->personality_encoding & POINTER_INDIRECT) {
    size_t index = vector_lower_bound(&tables->relocations, address);
    if (index < tables->relocations.count && tables->relocations.items[index].slot == address) {
      const struct relocation *relocation = &tables->relocations.items[index];
      if (relocation->symbol && relocation->symbol < tables->exported.count)
        return standing_of_name(tables->exported.items[relocation->symbol].name);
      address = relocation->value;
    } else {
      struct cursor slot = cursor_over(image_bytes_at(tables->image, address), "data");
      address = cursor_u64(&slot);
    }
  }
  enum standing standing = standing_at(&tables->exported, address);
  return standing ? standing : standing_at(&tables->symbols, address);
}

static bool has_any_text(const struct image *image, const char *const *texts, size_t count) {
  const struct section *section = image_section_named(image, ".rodata");
  for (size_t i = 0; section && section->bytes.size && i < count; i++)
    if (memmem(section->bytes.data, section->bytes.size, texts[i], strlen(texts[i])))
      return true;
  return false;
}

// A stripped image shows only which runtimes it holds.
static bool holds_only_general_runtimes(const struct image *image) {
  static const char *const general[] = {
      "N10__cxxabiv117__class_type_infoE", // C++
      "RUST_BACKTRACE",
      "__gcc_personality_v0",                   // glibc, which looks the routine up...
      "glibc detected an invalid stdio handle", // ...unless it is linked statically.
  };
  static const char *const foreign[] = {
      "dwarfeh(",                        // LDC and DMD
      "gcc.deh(",                        // GDC
      "Unexpected encoding for LPStart", // Crystal
  };
  return has_any_text(image, general, COUNT_OF(general)) &&
         !has_any_text(image, foreign, COUNT_OF(foreign));
}

// It has the name of libgcc's routine, and is linked into the image. Only its messages differ.
static bool holds_routine_of_compiler_rt(const struct image *image) {
  static const char *const source[] = {"gcc_personality_v0.c"};
  return has_any_text(image, source, COUNT_OF(source));
}

// The survey has read the same tables, so reading them cannot fail here.
static void judge_personalities(struct input *input) {
  struct arena scratch = {0};
  struct error ignored;
  struct tables tables = {.image = &input->image};
  bool is_read = image_symbols(tables.image, SHT_DYNSYM, &scratch, &tables.exported, &ignored) &&
                 image_symbols(tables.image, SHT_SYMTAB, &scratch, &tables.symbols, &ignored) &&
                 image_relocations(tables.image, &scratch, &tables.relocations, &ignored);
  bool may_be_general = is_read && !holds_routine_of_compiler_rt(tables.image);
  enum standing unnamed = UNNAMED;
  const struct cie *previous = NULL;
  enum standing standing = FOREIGN;
  input->has_general_personality = arena_new_array(&input->arena, bool, input->frames.cies.count);
  vector_each (cie, &input->frames.cies) {
    if (!may_be_general || !cie->personality)
      continue;
    if (!previous || previous->personality != cie->personality)
      standing = standing_of(&tables, cie);
    previous = cie;
    if (!standing && !unnamed)
      unnamed = holds_only_general_runtimes(tables.image) ? GENERAL : FOREIGN;
    input->has_general_personality[cie - input->frames.cies.items] =
        (standing ? standing : unnamed) == GENERAL;
  }
  arena_release(&scratch);
}

bool input_needs_plain_table(struct input *input, const struct fde *fde) {
  if (!fde || !fde->lsda)
    return false;
  if (!input->has_general_personality)
    judge_personalities(input);
  return !input->has_general_personality[fde->cie];
}
