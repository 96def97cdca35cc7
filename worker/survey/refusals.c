// A copy has other addresses and the file other bytes. That breaks runtimes that look return
// addresses up in tables of their own, and files that check themselves or find data by offset.
// They are known by structure (sections, defined symbols, neighbouring files), never by a name
// that any program might mention.
#include "worker/survey/refusals.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include "common/elf/machine.h"
#include "common/elf/symbols.h"
#include "common/model/address_map.h"

#define OWN_TABLES(runtime)                                                                        \
  "it holds " runtime ", whose runtime looks code addresses up in tables of its own"
#define CHECKS_ITSELF "it checks its own bytes when it starts"

enum {
  // UPX puts its mark just after the program headers.
  PACKER_MARK_REACH = 1024,
  // Larger constant data is searched for a runtime's messages only if unwind data is scarce.
  CHEAP_SEARCH_SIZE = 4 << 20,
  // Compiled C and C++ have a byte of .eh_frame for every 5 to 20 of code.
  SCARCE_UNWIND_RATIO = 50,
  // The first byte of security.ima, from the kernel's enum evm_ima_xattr_type.
  IMA_SIGNATURE = 3,
  IMA_VERITY_SIGNATURE = 6,
  LARGEST_IMA_VALUE = 4096,
};

struct mark {
  const char *name;
  const char *reason;
};

static const struct mark section_marks[] = {
    {".gopclntab", OWN_TABLES("Go code")},
    {".data.rel.ro.gopclntab", OWN_TABLES("Go code")},
    {".go.buildinfo", OWN_TABLES("Go code")},
    {".note.go.buildid", OWN_TABLES("Go code")},
    {".llvm_stackmaps", OWN_TABLES("code with LLVM stack maps")},
    {".svm_heap", OWN_TABLES("a GraalVM native image")},
    {"__managedcode", OWN_TABLES("compiled .NET code")},
    {"__ex_table", "it is a kernel, which patches its code and finds fault handlers by address"},
    {".note.fdo.integrity", CHECKS_ITSELF " (a FIPS integrity note)"},
    {".signature", "it is signed (section .signature); sign the output of an unsigned build"},
};

// Symbols that only the runtime itself, or code compiled for it, defines.
static const struct mark symbol_marks[] = {
    {"caml_frametable", OWN_TABLES("native OCaml code")},
    {"caml_plugin_header", OWN_TABLES("native OCaml code")},
    {"caml_system__frametable", OWN_TABLES("native OCaml code")},
    {"caml_system.frametable", OWN_TABLES("native OCaml code")},
    {"stg_returnToStackTop", OWN_TABLES("Haskell code from GHC")},
    {"_ZN2v82V810GetVersionEv", OWN_TABLES("the V8 JavaScript engine")},
    {"BORINGSSL_bcm_text_hash", CHECKS_ITSELF " (a FIPS module)"},
    {"FIPS_incore_fingerprint", CHECKS_ITSELF " (a FIPS module)"},
};

static bool holds(struct bytes bytes, const char *text, size_t size) {
  return bytes.size && memmem(bytes.data, bytes.size, text, size);
}

static const char *refuse_container(const struct image *image, struct arena *arena) {
  if (!machine_for(image->header.e_machine))
    return arena_format(arena, "it is for ELF machine %u; bfarm rewrites x86-64 and AArch64",
                        image->header.e_machine);
  struct bytes start = {image->file.bytes.data, min_u64(image->file.bytes.size, PACKER_MARK_REACH)};
  if (image->sections.count <= 1 && holds(start, "UPX!", strlen("UPX!")))
    return "it is packed with UPX; unpack it with `upx -d` first";
  if (image->sections.count <= 1)
    return "it has no section headers, as after sstrip or a packer; submit it from before that "
           "step";
  vector_each (section, &image->sections) {
    if (section->header.sh_type == SHT_NOBITS && !strcmp(section->name, ".text"))
      return "it holds only debug information; submit the program or library that it describes";
  }
  return NULL;
}

static const char *refuse_output(const struct image *image, struct arena *arena) {
  const struct section *section = image_section_named(image, ADDRESS_MAP_SECTION);
  if (!section)
    return NULL;
  const char *reason = "it is already an output of bfarm; submit the original";
  struct address_map map;
  struct error ignored;
  if (!address_map_parse_header(section->bytes, &map, &ignored) || !map.original_build_id.size)
    return reason;
  return arena_format(arena, "%s, whose build-id is %s", reason,
                      bytes_to_hex(arena, map.original_build_id));
}

static const char *refuse_by_section(const struct image *image, struct arena *arena) {
  (void)arena;
  for (size_t i = 0; i < COUNT_OF(section_marks); i++)
    if (image_section_named(image, section_marks[i].name))
      return section_marks[i].reason;
  return NULL;
}

static bool defines(const struct image *image, const struct section *table, const char *name) {
  if (table->header.sh_link >= image->sections.count ||
      !holds(image->sections.items[table->header.sh_link].bytes, name, strlen(name) + 1))
    return false;
  struct arena scratch = {0};
  symbol_vector symbols = {0};
  struct error ignored;
  bool found = false;
  if (image_symbols(image, table->header.sh_type, &scratch, &symbols, &ignored)) {
    vector_each (symbol, &symbols) {
      found |= symbol->section != SHN_UNDEF && !strcmp(symbol->name, name);
    }
  }
  arena_release(&scratch);
  return found;
}

static const char *refuse_by_symbol(const struct image *image, struct arena *arena) {
  (void)arena;
  vector_each (table, &image->sections) {
    if (table->header.sh_type != SHT_DYNSYM && table->header.sh_type != SHT_SYMTAB)
      continue;
    for (size_t i = 0; i < COUNT_OF(symbol_marks); i++)
      if (defines(image, table, symbol_marks[i].name))
        return symbol_marks[i].reason;
  }
  return NULL;
}

static const char *refuse_payload(const struct image *image, struct arena *arena) {
  const Elf64_Ehdr *header = &image->header;
  uint64_t end = header->e_shoff + image->sections.count * sizeof(Elf64_Shdr);
  end = max_u64(end, header->e_phoff + image->segments.count * sizeof(Elf64_Phdr));
  vector_each (segment, &image->segments) {
    if (segment->p_filesz)
      end = max_u64(end, segment->p_offset + segment->p_filesz);
  }
  vector_each (section, &image->sections) {
    if (section->bytes.size)
      end = max_u64(end, section->header.sh_offset + section->bytes.size);
  }
  struct bytes file = image->file.bytes;
  for (uint64_t offset = end; offset < file.size; offset++)
    if (file.data[offset])
      return arena_format(arena,
                          "it has %zu bytes of payload or signature appended, which would no "
                          "longer be found; rewrite it before they are added",
                          file.size - end);
  return NULL;
}

// NSS keeps libfoo.chk beside libfoo.so. Fedora's and SUSE's FIPS libraries keep .NAME.hmac.
static const char *refuse_checksum_file(const char *path, struct arena *arena) {
  const char *slash = strrchr(path, '/');
  const char *name = slash ? slash + 1 : path;
  const char *suffix = strstr(name, ".so");
  const char *neighbours[] = {
      arena_format(arena, ".%s.hmac", name),
      arena_format(arena, "%s.hmac", name),
      suffix ? arena_format(arena, "%.*s.chk", (int)(suffix - name), name) : NULL,
  };
  for (size_t i = 0; i < COUNT_OF(neighbours) && neighbours[i]; i++) {
    struct stat status;
    if (!lstat(arena_format(arena, "%.*s%s", (int)(name - path), path, neighbours[i]), &status))
      return arena_format(arena, "it checks its own bytes against %s", neighbours[i]);
  }
  return NULL;
}

static const char *refuse_signed(const struct image *image, struct arena *arena) {
  (void)arena;
  uint8_t value[LARGEST_IMA_VALUE];
  if (fgetxattr(image->file.descriptor, "security.ima", value, sizeof value) > 0 &&
      (value[0] == IMA_SIGNATURE || value[0] == IMA_VERITY_SIGNATURE))
    return "it has an IMA signature, which the output would fail; rewrite it before signing";
  return NULL;
}

const char *find_refusal(const struct image *image, const char *path, struct arena *arena) {
  static const char *(*const checks[])(const struct image *, struct arena *) = {
      refuse_container, refuse_output,  refuse_by_section,
      refuse_by_symbol, refuse_payload, refuse_signed,
  };
  for (size_t i = 0; i < COUNT_OF(checks); i++) {
    const char *reason = checks[i](image, arena);
    if (reason)
      return reason;
  }
  return refuse_checksum_file(path, arena);
}
