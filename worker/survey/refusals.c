// A copy has other addresses and the file other bytes. That breaks runtimes that look return
// addresses up in tables of their own, and files that check themselves or find data by offset.
// They are known by structure (sections, defined symbols, neighbouring files), never by a name
// that any program might mention.
#include "worker/survey/parts.h"

#include <linux/limits.h>
#include <sys/xattr.h>

#include "common/elf/checksum_file.h"
#include "common/elf/machine.h"
#include "common/elf/relocated.h"
#include "common/elf/symbols.h"
#include "common/model/address_map.h"
#include "common/unwind/pointers.h"
#include "common/unwind/sframe.h"

#define OWN_TABLES(runtime)                                                                        \
  {                                                                                                \
    REASON_OWN_RUNTIME,                                                                            \
        "it holds " runtime ", whose runtime looks code addresses up in tables of its own"         \
  }
#define GO OWN_TABLES("Go code")
#define HASKELL OWN_TABLES("Haskell code from GHC")
#define OCAML OWN_TABLES("native OCaml code")
#define V8 OWN_TABLES("the V8 JavaScript engine")
#define DART OWN_TABLES("a Dart snapshot")
#define JULIA OWN_TABLES("a compiled Julia image")
#define VALGRIND_PRELOAD                                                                           \
  { REASON_OWN_RUNTIME, "valgrind preloads it, and takes the names of its symbols for commands" }
#define GPROF                                                                                      \
  {                                                                                                \
    REASON_HOW_BUILT, "it is built for gprof, which would not count calls or time in copies; "     \
                      "build it without -pg"                                                       \
  }
#define CHECKS_ITSELF(as)                                                                          \
  { REASON_SEALED, "it checks its own bytes when it starts (" as ")" }

enum {
  // UPX puts its mark just after a program's headers, and near the end of any file.
  PACKER_MARK_REACH = 1024,
  // Compiled C and C++ have a byte of .eh_frame for every 4 to 15 of code.
  SCARCE_UNWIND_RATIO = 16,
  // The first byte of security.ima, from the kernel's enum evm_ima_xattr_type.
  IMA_SIGNATURE = 3,
  IMA_VERITY_SIGNATURE = 6,
  // Where valgrind links its tools.
  VALGRIND_ADDRESS = 0x58000000,
  // A zip archive ends with a record, whose last field is the length of a comment after it.
  ZIP_END_SIZE = 22,
  LONGEST_ZIP_COMMENT = UINT16_MAX,
};

struct telltale {
  const char *name;
  struct refusal refusal;
};

static const struct refusal accepted;

static const struct telltale section_telltales[] = {
    {".gopclntab", GO},
    {".data.rel.ro.gopclntab", GO},
    {".go.buildinfo", GO},
    {".note.go.buildid", GO},
    {".llvm_stackmaps", OWN_TABLES("code with LLVM stack maps")},
    {".svm_heap", OWN_TABLES("a GraalVM native image")},
    {"__managedcode", OWN_TABLES("compiled .NET code")},
    {"__ex_table",
     {REASON_OTHER_KIND,
      "it is a kernel, which patches its code and finds fault handlers by address"}},
    {"pydata",
     {REASON_SEALED,
      "it is a PyInstaller bundle, which may look for its archive near its file's end"}},
    {".note.fdo.integrity", CHECKS_ITSELF("a FIPS integrity note")},
    {".signature",
     {REASON_SEALED, "it is signed (section .signature); sign the output of an unsigned build"}},
};

// Symbols that only the runtime itself, or code compiled for it, defines.
static const struct telltale symbol_telltales[] = {
    {"caml_frametable", OCAML},
    {"caml_plugin_header", OCAML},
    {"caml_system__frametable", OCAML},
    {"caml_system.frametable", OCAML},
    {"v8_Default_embedded_blob_code_", V8},
    {"_ZN2v82V810GetVersionEv", V8},
    {"mono_aot_file_info", OWN_TABLES("code that Mono compiled ahead of time")},
    {"jl_image_pointers", JULIA},
    {"jl_system_image_data", JULIA},
    {"oatlastword", OWN_TABLES("code that Android's runtime compiled ahead of time")},
    {"A.meta.got", OWN_TABLES("Java code from jaotc")},
    {"lucet_function_manifest", OWN_TABLES("WebAssembly that Lucet compiled")},
    {"WASMER_METADATA", OWN_TABLES("WebAssembly that Wasmer compiled")},
    {"_kDartIsolateSnapshotInstructions", DART},
    {"_kDartSnapshotText", DART},
    {"_vgnU_freeres", VALGRIND_PRELOAD},
    {"_vgr10010ZU_libcZdsoZa_malloc", VALGRIND_PRELOAD},
    {"BORINGSSL_bcm_text_hash", CHECKS_ITSELF("a FIPS module")},
    {"FIPS_incore_fingerprint", CHECKS_ITSELF("a FIPS module")},
    {"wolfCrypt_FIPS_first", CHECKS_ITSELF("a FIPS module")},
};

static uint64_t size_of_section(const struct image *image, const char *name) {
  const struct section *section = image_section_named(image, name);
  return section ? section->bytes.size : 0;
}

static struct refusal refuse_by_headers(const struct image *image, struct arena *arena) {
  if (!machine_for(image->header.e_machine))
    return (struct refusal){REASON_OTHER_KIND,
                            arena_format(arena, "it is for ELF machine %u; bfarm rewrites %s",
                                         image->header.e_machine, ARCHITECTURE_TITLES)};
  if (image->segments.count > MOST_PROGRAM_HEADERS)
    return (struct refusal){
        REASON_LAYOUT,
        arena_format(arena, "it has %zu program headers, and older kernels load only %d",
                     image->segments.count, MOST_PROGRAM_HEADERS)};
  struct bytes file = image->file.bytes;
  struct bytes start = {file.data, min_u64(file.size, PACKER_MARK_REACH)};
  struct bytes end = {file.data + file.size - start.size, start.size};
  if (image->sections.count <= 1 && (bytes_contain(start, "UPX!") || bytes_contain(end, "UPX!")))
    return (struct refusal){REASON_PACKED, "it is packed with UPX; unpack it with `upx -d` first"};
  if (image->sections.count <= 1)
    return (struct refusal){
        REASON_PACKED,
        "it has no section headers, as after sstrip or a packer; submit it from before that "
        "step"};
  vector_each (section, &image->sections) {
    if (section->header.sh_type == SHT_NOBITS && !strcmp(section->name, ".text"))
      return (struct refusal){
          REASON_OTHER_KIND,
          "it holds only debug information; submit the program or library that it describes"};
  }
  return accepted;
}

// Every output has these tables anew, with the records of all the old code.
static struct refusal refuse_unwind_tables(const struct image *image, struct arena *arena) {
  static const char *const names[] = {".eh_frame", ".eh_frame_hdr", SFRAME_SECTION};
  struct relocated relocated = {0};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    const struct section *section = image_section_named(image, names[i]);
    if (!section || !(section->header.sh_flags & SHF_ALLOC))
      continue;
    if (section->bytes.size > INT32_MAX)
      return (struct refusal){REASON_LAYOUT,
                              arena_format(arena, "its %s is larger than 2 GiB", names[i])};
    if (is_relocated(&relocated, image, section->header.sh_addr, section->bytes.size, arena))
      return (struct refusal){
          REASON_HOW_BUILT,
          arena_format(arena,
                       "the loader relocates its %s, and would not relocate the new one; "
                       "build it from position-independent code",
                       names[i])};
  }
  return accepted;
}

// Unwinders find the records through PT_GNU_EH_FRAME, whatever a linker script has called them.
// Copies would get none, and so stop exceptions.
static struct refusal refuse_stray_records(const struct image *image, struct arena *arena) {
  const Elf64_Phdr *segment = image_segment_of_type(image, PT_GNU_EH_FRAME);
  if (!segment || !segment->p_filesz || size_of_section(image, ".eh_frame"))
    return accepted;
  struct cursor header = cursor_over(image_bytes_at(image, segment->p_vaddr), ".eh_frame_hdr");
  cursor_u8(&header); // The version.
  uint8_t encoding = cursor_u8(&header);
  cursor_bytes(&header, 2); // The encodings of the search table.
  uint64_t records = pointer_read(&header, encoding, segment->p_vaddr);
  const struct section *section = header.failed ? NULL : image_section_at(image, records);
  return (struct refusal){
      REASON_HOW_BUILT, section
                            ? arena_format(arena,
                                           "its unwind records lie in %s; link them into a section "
                                           "named .eh_frame",
                                           section->name)
                            : NULL};
}

static struct refusal refuse_output(const struct image *image, struct arena *arena) {
  const struct section *section = image_section_named(image, ADDRESS_MAP_SECTION);
  if (!section)
    return accepted;
  const char *reason = "it is already an output of bfarm; submit the original";
  struct address_map map;
  struct error ignored;
  if (!address_map_parse_header(section->bytes, &map, &ignored) || !map.original_build_id.size)
    return (struct refusal){REASON_ALREADY_OUTPUT, reason};
  return (struct refusal){REASON_ALREADY_OUTPUT,
                          arena_format(arena, "%s, whose build-id is %s", reason,
                                       bytes_to_hex(arena, map.original_build_id))};
}

static struct refusal refuse_by_section(const struct image *image, struct arena *arena) {
  (void)arena;
  for (size_t i = 0; i < COUNT_OF(section_telltales); i++)
    if (image_section_named(image, section_telltales[i].name))
      return section_telltales[i].refusal;
  return accepted;
}

// glibc counts only what happens between the bounds of a program's text, as its linker set them.
// The C library defines these, and what gcc's -pg makes calls them. A plain `monstartup`, which
// gdb calls on request, is no sign of that.
static bool imports_profiler(const struct symbol *symbol) {
  static const char *const names[] = {"mcount", "_mcount", "__fentry__", "__monstartup"};
  if (symbol->section != SHN_UNDEF || symbol->binding == STB_WEAK || symbol->type == STT_OBJECT)
    return false;
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (!strcmp(symbol->name, names[i]))
      return true;
  return false;
}

static struct refusal refusal_for_symbol(const struct image *image, const struct symbol *symbol) {
  // Every dynamically linked Haskell module calls the collector.
  if (!strcmp(symbol->name, "stg_gc_noregs") || !strcmp(symbol->name, "stg_upd_frame_info"))
    return (struct refusal)HASKELL;
  if (imports_profiler(symbol))
    return (struct refusal)GPROF;
  if (symbol->section == SHN_UNDEF)
    return accepted;
  if (!strcmp(symbol->name, "OSSL_provider_init") && image_has_text(image, "module-mac"))
    return (struct refusal)CHECKS_ITSELF("OpenSSL's FIPS provider");
  for (size_t i = 0; i < COUNT_OF(symbol_telltales); i++)
    if (!strcmp(symbol->name, symbol_telltales[i].name))
      return symbol_telltales[i].refusal;
  return accepted;
}

// A damaged table is for the survey to report.
static struct refusal refuse_by_symbol(const struct image *image, struct arena *arena) {
  (void)arena;
  const uint32_t tables[] = {SHT_DYNSYM, SHT_SYMTAB};
  struct refusal refusal = accepted;
  for (size_t table = 0; table < COUNT_OF(tables); table++) {
    struct arena scratch = {0};
    symbol_vector symbols = sound_symbols(image, tables[table], &scratch);
    for (size_t i = 0; i < symbols.count && !refusal.text; i++)
      refusal = refusal_for_symbol(image, &symbols.items[i]);
    arena_release(&scratch);
  }
  return refusal;
}

static bool is_static_program(const struct image *image) {
  return !image_has_tag(image, DT_NEEDED) && !image_has_tag(image, DT_SONAME);
}

// A runtime that is linked in and stripped is known only by its own fatal messages. Each search
// is made only in files of that runtime's build, which keeps it away from large libraries.
static struct refusal refuse_by_message(const struct image *image, struct arena *arena) {
  (void)arena;
  uint64_t code = size_of_section(image, ".text");
  // GHC's code has no unwind records.
  if (size_of_section(image, ".eh_frame") * SCARCE_UNWIND_RATIO < code &&
      image_has_text(image, "scavenge_stack: weird activation record"))
    return (struct refusal)HASKELL;
  // OCaml keeps even its constants in .data. Its bytecode interpreter is plain C.
  if (size_of_section(image, ".rodata") < size_of_section(image, ".data") &&
      image_has_text(image, "caml_shutdown has no corresponding call") &&
      !image_has_text(image, "unknown C primitive"))
    return (struct refusal)OCAML;
  // A static program gets this part of the C library only if it calls it.
  if (is_static_program(image) && image_has_text(image, "_mcleanup: gmon.out: "))
    return (struct refusal)GPROF;
  if (!image->position_independent && image_bytes_at(image, VALGRIND_ADDRESS).size &&
      image_has_text(image, "VALGRIND_LAUNCHER"))
    return (struct refusal){
        REASON_OWN_RUNTIME,
        "it is a valgrind tool, which lets its client run one page of its code and no other"};
  return accepted;
}

// Free Pascal's backtraces know no DW_AT_ranges, and give up at the first sequence of lines that
// starts above the address. The unit that opens the file for them holds this counted string.
static struct refusal refuse_own_debug_reader(const struct image *image, struct arena *arena) {
  (void)arena;
  if (!image_section_named(image, ".fpcdata") || !image_has_text(image, "\16.gnu_debuglink"))
    return accepted;
  return (struct refusal){
      REASON_HOW_BUILT,
      size_of_section(image, ".debug_line") || size_of_section(image, ".stab") ||
              size_of_section(image, ".gnu_debuglink")
          ? "Free Pascal's backtraces read its debug data, and would find no names or lines "
            "for copies; build it without -gl, or strip it"
          : NULL};
}

// Without randomization the heap starts where the last segment ends, and Lisps that dump themselves
// turn it off to grow their data in place. An output's new segments lie just there.
static struct refusal refuse_adjoining_heap(const struct image *image, struct arena *arena) {
  (void)arena;
  if (image->position_independent)
    return accepted;
  struct arena scratch = {0};
  symbol_vector symbols = sound_symbols(image, SHT_DYNSYM, &scratch);
  bool may_adjoin = symbols_import(&symbols, "personality") &&
                    (symbols_import(&symbols, "brk") || symbols_import(&symbols, "sbrk"));
  arena_release(&scratch);
  return (struct refusal){
      REASON_OWN_RUNTIME,
      may_adjoin ? "it can turn address randomization off and moves its own break, so its heap "
                   "may have to follow its data, where the copies would lie"
                 : NULL};
}

static struct refusal refuse_payload(const struct image *image, struct arena *arena) {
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
      return (struct refusal){
          REASON_SEALED,
          arena_format(arena,
                       "it has %zu bytes of payload or signature appended, which would no "
                       "longer be found; rewrite it before they are added",
                       file.size - end)};
  return accepted;
}

static bool ends_like_zip(struct bytes bytes) {
  static const char signature[] = "PK\5\6";
  for (size_t comment = 0; comment <= LONGEST_ZIP_COMMENT && ZIP_END_SIZE + comment <= bytes.size;
       comment++) {
    const uint8_t *end = bytes.data + bytes.size - comment;
    if (load_le(end - sizeof(uint16_t), sizeof(uint16_t)) == comment &&
        !memcmp(end - ZIP_END_SIZE, signature, strlen(signature)))
      return true;
  }
  return false;
}

// Readers of zip archives search back from the file's end, as far as a comment could reach. An
// output has its unloaded sections at other offsets, and more symbols after them.
static struct refusal refuse_archive(const struct image *image, struct arena *arena) {
  vector_each (section, &image->sections) {
    uint64_t end = section->header.sh_offset + section->bytes.size;
    if (!(section->header.sh_flags & SHF_ALLOC) &&
        end + LONGEST_ZIP_COMMENT >= image->file.bytes.size && ends_like_zip(section->bytes))
      return (struct refusal){
          REASON_SEALED,
          arena_format(arena,
                       "it is also a zip archive, by its section %s, which might no longer be "
                       "found; rewrite it before that is added",
                       section->name)};
  }
  return accepted;
}

static struct refusal refuse_signed(const struct image *image, struct arena *arena) {
  uint8_t *value = arena_new_array(arena, uint8_t, XATTR_SIZE_MAX);
  if (fgetxattr(image->file.descriptor, "security.ima", value, XATTR_SIZE_MAX) > 0 &&
      (value[0] == IMA_SIGNATURE || value[0] == IMA_VERITY_SIGNATURE))
    return (struct refusal){
        REASON_SEALED,
        "it has an IMA signature, which the output would fail; rewrite it before signing"};
  return accepted;
}

struct refusal find_refusal(const struct image *image, const char *path, struct arena *arena) {
  static struct refusal (*const checks[])(const struct image *, struct arena *) = {
      refuse_by_headers,    refuse_output,         refuse_by_section, refuse_by_symbol,
      refuse_by_message,    refuse_payload,        refuse_signed,     refuse_unwind_tables,
      refuse_stray_records, refuse_adjoining_heap, refuse_archive,    refuse_own_debug_reader,
  };
  for (size_t i = 0; i < COUNT_OF(checks); i++) {
    struct refusal refusal = checks[i](image, arena);
    if (refusal.text)
      return refusal;
  }
  const char *sums = checksum_file_beside(path, arena);
  return (struct refusal){
      REASON_SEALED, sums ? arena_format(arena, "it checks its own bytes against %s", sums) : NULL};
}
