// The symbols and the dynamic relocations of an image, in forms that hide their several encodings.
#pragma once

#include "common/elf/image.h"

struct symbol {
  uint64_t address;
  uint64_t size;
  const char *name;
  uint32_t index; // In its table.
  uint16_t section;
  uint8_t type;    // STT_
  uint8_t binding; // STB_
};
typedef VECTOR(struct symbol) symbol_vector;

// The table must hold it, but need not be aligned.
static inline Elf64_Sym symbol_entry(struct bytes table, size_t index) {
  Elf64_Sym entry;
  memcpy(&entry, table.data + index * sizeof entry, sizeof entry);
  return entry;
}

// The entries of SHT_SYMTAB or SHT_DYNSYM, in table order. None if there is no such table.
bool image_symbols(const struct image *image, uint32_t table_type, struct arena *arena,
                   symbol_vector *symbols, struct error *error);
// The same for a caller that can do without: a damaged table gives none.
symbol_vector sound_symbols(const struct image *image, uint32_t table_type, struct arena *arena);

// Whether the table has an undefined symbol of that name.
bool symbols_import(const symbol_vector *symbols, const char *name);
bool is_glibc_loader(const symbol_vector *exported);

enum relocation_kind {
  RELOCATION_RELATIVE, // The slot gets the load bias plus `value`.
  RELOCATION_RESOLVER, // The slot gets what the ifunc resolver at `value` returns.
  RELOCATION_SYMBOL,   // The slot gets the address of dynamic symbol `symbol`, plus `value`.
  RELOCATION_PLT_SLOT, // The same, perhaps lazily.
  RELOCATION_THREAD,   // The slot leads to the thread-local variable `symbol`, plus `value`.
  RELOCATION_OTHER,    // Copies, sizes and the rest of TLS, which give no address of code.
  RELOCATION_UNKNOWN,  // It may write anything, and may name `value`, its symbol or their sum.
};

struct relocation {
  uint64_t slot;
  uint64_t value;
  uint32_t symbol;
  uint32_t kind;
};
typedef VECTOR(struct relocation) relocation_vector;

// Everything that start-up applies (RELA, PLT, RELR, a static program's IRELATIVE), by slot.
// Each `symbol` is zero or an index into the SHT_DYNSYM section.
bool image_relocations(const struct image *image, struct arena *arena,
                       relocation_vector *relocations, struct error *error);
// None if they are damaged.
relocation_vector sound_relocations(const struct image *image, struct arena *arena);
