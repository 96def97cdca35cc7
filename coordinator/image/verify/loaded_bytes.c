#include <inttypes.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "common/elf/front.h"
#include "common/model/twins.h"
#include "coordinator/image/verify/comparison.h"

#define OLD_PREFIX ".bfarm.old"

enum {
  WINDOW_SIZE = 64 << 10,
};

// A range of the input that is compared in a way of its own.
struct exemption {
  uint64_t start;
  uint64_t end;
};
typedef VECTOR(struct exemption) exemption_vector;

// Through the program headers, as a loader would. Reading keeps large files from becoming resident.
static bool read_loaded(const struct image *image, uint64_t address, uint8_t *into, size_t size) {
  struct bytes bytes = image_bytes_at(image, address);
  return bytes.size >= size && pread(image->file.descriptor, into, size,
                                     bytes.data - image->file.bytes.data) == (ssize_t)size;
}

// Makes the listed patches vanish from `changed`, the output's bytes for `address`.
static void undo_patches(const struct comparison *files, uint64_t address, const uint8_t *original,
                         uint8_t *changed, size_t size) {
  size_t index = vector_lower_bound(&files->map->patches, address);
  for (index -= index > 0; index < files->map->patches.count; index++) {
    const struct mapped_patch *patch = &files->map->patches.items[index];
    if (patch->address >= address + size)
      break;
    uint64_t start = max_u64(patch->address, address);
    uint64_t end = min_u64(patch->address + patch->size, address + size);
    if (start < end)
      memcpy(changed + (start - address), original + (start - address), end - start);
  }
}

static bool compare_range(const struct comparison *files, uint64_t address, uint64_t new_address,
                          uint64_t size) {
  uint8_t original[WINDOW_SIZE];
  uint8_t changed[WINDOW_SIZE];
  for (uint64_t done = 0; done < size; done += WINDOW_SIZE) {
    size_t part = min_u64(size - done, WINDOW_SIZE);
    if (!read_loaded(files->input, address + done, original, part) ||
        !read_loaded(files->output, new_address + done, changed, part))
      return fail(files->error, "the bytes at %#" PRIx64 " are not loaded", address + done);
    undo_patches(files, address + done, original, changed, part);
    if (!memcmp(original, changed, part))
      continue;
    while (original[done % WINDOW_SIZE] == changed[done % WINDOW_SIZE])
      done++;
    return fail(files->error, "the byte at %#" PRIx64 " changed, and no patch lists it",
                address + done);
  }
  return true;
}

// Every tag whose value the gABI or glibc takes for an address, whether or not bfarm would move
// what lies there. Above DT_ENCODING, the even ones are.
static bool gives_address(int64_t tag) {
  static const int64_t tags[] = {DT_PLTGOT,     DT_HASH,     DT_STRTAB, DT_SYMTAB, DT_RELA,
                                 DT_INIT,       DT_FINI,     DT_REL,    DT_JMPREL, DT_INIT_ARRAY,
                                 DT_FINI_ARRAY, DT_GNU_HASH, DT_VERSYM, DT_VERDEF, DT_VERNEED};
  for (size_t i = 0; i < COUNT_OF(tags); i++)
    if (tags[i] == tag)
      return true;
  return tag >= DT_ENCODING && tag < DT_LOOS && tag % 2 == 0;
}

static bool starts_counting(const struct comparison *files, uint64_t address) {
  const struct section *section = image_section_at(files->output, address);
  return mode_infos[files->map->mode].recipe.adds_counters && section &&
         !strcmp(section->name, ".bfarm.text.runtime");
}

// Code and data may refer to any section but those that only the loader finds, by the headers.
static bool may_move(const struct section *section) {
  return section->header.sh_type != SHT_PROGBITS || is_unwind_table(section)
             ? !(section->header.sh_flags & SHF_WRITE)
             : !strcmp(section->name, ".interp");
}

// An empty table has no bytes to go by, and is never read.
static bool follows_table(const struct comparison *files, uint64_t before, uint64_t after) {
  if (after == twin_address(files->input, files->output, before))
    return true;
  vector_each (section, &files->input->sections)
    if (section->header.sh_addr == before && section->header.sh_flags & SHF_ALLOC &&
        !section->header.sh_size && may_move(section))
      return true;
  return false;
}

static bool compare_dynamic(const struct comparison *files) {
  const struct image *input = files->input;
  const struct image *output = files->output;
  for (size_t i = 0; i < max_u64(input->dynamic.count, output->dynamic.count); i++) {
    Elf64_Dyn before = i < input->dynamic.count ? input->dynamic.items[i] : (Elf64_Dyn){0};
    Elf64_Dyn after = i < output->dynamic.count ? output->dynamic.items[i] : (Elf64_Dyn){0};
    bool is_spare = before.d_tag == DT_INIT || before.d_tag == DT_NULL ||
                    before.d_tag == DT_RELACOUNT || before.d_tag == DT_SYMENT;
    if (is_tag_of_new_table(files, before, after))
      continue;
    if (is_spare && after.d_tag == DT_INIT && starts_counting(files, after.d_un.d_ptr))
      continue;
    if (before.d_tag != after.d_tag ||
        !(gives_address(before.d_tag) ? follows_table(files, before.d_un.d_ptr, after.d_un.d_ptr)
                                      : before.d_un.d_val == after.d_un.d_val))
      return fail(files->error, "entry %zu of the dynamic section is wrong", i);
  }
  return true;
}

static bool holds_build_id(const struct image *image, const struct section *section) {
  return image->build_id.size && section->header.sh_type == SHT_NOTE &&
         image->build_id.data >= section->bytes.data &&
         image->build_id.data < section->bytes.data + section->bytes.size;
}

// All but the id itself and its note's type, which lies before the owner "GNU".
static bool compare_build_id_notes(const struct comparison *files, const struct section *section,
                                   const struct section *twin) {
  size_t id = (size_t)(files->input->build_id.data - section->bytes.data);
  size_t type = id - min_u64(id, sizeof "GNU" + sizeof(Elf64_Word));
  size_t end = min_u64(id + files->input->build_id.size, section->bytes.size);
  return compare_range(files, section->header.sh_addr, twin->header.sh_addr, type) &&
         compare_range(files, section->header.sh_addr + end, twin->header.sh_addr + end,
                       section->bytes.size - end);
}

typedef bool table_check(const struct comparison *files, const struct section *table,
                         const struct section *twin);

// compare_unwind_records() reads both files' tables by their names.
static bool leave_to_unwind_check(const struct comparison *files, const struct section *table,
                                  const struct section *twin) {
  return twin == image_section_named(files->output, table->name) ||
         fail(files->error, "there are two sections %s", table->name);
}

// The tables that an output may have anew, and how each is shown to mean the same.
// NULL if the twin is no such table, and must have the same bytes.
static table_check *check_of_replacement(const struct section *table, const struct section *twin) {
  static const struct {
    uint32_t type;
    table_check *check;
  } replaceable[] = {{SHT_GNU_HASH, compare_gnu_hash},
                     {SHT_HASH, compare_extended_hash},
                     {SHT_RELA, compare_relocation_tables},
                     {SHT_STRTAB, compare_longer_strings},
                     {SHT_GNU_verneed, compare_version_needs}};
  if (is_unwind_table(table) && is_unwind_table(twin) && !bytes_equal(table->bytes, twin->bytes))
    return leave_to_unwind_check;
  for (size_t i = 0; i < COUNT_OF(replaceable); i++)
    if (replaceable[i].type == table->header.sh_type && !bytes_equal(table->bytes, twin->bytes))
      return replaceable[i].check;
  return NULL;
}

static bool is_twin(const struct section *section, const struct section *twin) {
  if (!twin)
    return false;
  bool renamed = !strncmp(twin->name, OLD_PREFIX, strlen(OLD_PREFIX));
  return (renamed || !strcmp(twin->name, section->name)) &&
         twin->header.sh_flags == section->header.sh_flags &&
         (check_of_replacement(section, twin) || (twin->header.sh_size == section->header.sh_size &&
                                                  twin->bytes.size >= section->bytes.size)) &&
         (twin->header.sh_addr == section->header.sh_addr || !section->header.sh_size ||
          may_move(section));
}

static bool compare_section(const struct comparison *files, const struct section *section,
                            exemption_vector *exempt) {
  const struct section *twin = twin_section(files->input, files->output, section);
  if (!is_twin(section, twin))
    return fail(files->error, "section %s is missing or has another shape", section->name);
  uint64_t address = section->header.sh_addr;
  uint32_t type = section->header.sh_type;
  bool has_id = holds_build_id(files->input, section);
  table_check *check = check_of_replacement(section, twin);
  if (!section->bytes.size)
    return true;
  // Even a table that has come back to its old place has left the padding after it vacant.
  if (is_loader_table(section) || is_unwind_table(section))
    vector_push(files->arena, exempt,
                {address + section->bytes.size, end_with_padding(files->input, section)});
  if (twin->header.sh_addr == address && type != SHT_DYNSYM && type != SHT_DYNAMIC && !has_id &&
      !check)
    return true;
  vector_push(files->arena, exempt, {address, address + section->bytes.size});
  struct bytes loaded = image_bytes_at(files->output, twin->header.sh_addr);
  if (loaded.data != twin->bytes.data || loaded.size < twin->bytes.size)
    return fail(files->error, "section %s is not loaded at its address", section->name);
  if (type == SHT_DYNSYM)
    return compare_symbols(files, section, twin);
  if (check)
    return check(files, section, twin);
  if (has_id)
    return compare_build_id_notes(files, section, twin);
  return type == SHT_DYNAMIC ||
         compare_range(files, address, twin->header.sh_addr, section->bytes.size);
}

static uint64_t address_before_table(const struct image *output) {
  return image_segment_of_type(output, PT_LOAD)->p_vaddr + output->header.e_phoff -
         sizeof(Elf64_Ehdr);
}

static bool check_header_before_table(const struct comparison *files) {
  const struct image *output = files->output;
  Elf64_Ehdr header;
  return (read_loaded(output, address_before_table(output), (uint8_t *)&header, sizeof header) &&
          !memcmp(&header, &output->header, offsetof(Elf64_Ehdr, e_phoff)) &&
          header.e_phoff == sizeof header && header.e_phnum == output->header.e_phnum) ||
         fail(files->error, "no ELF header precedes the program headers");
}

// The headers grow into whatever lies before the next section that stays.
static struct exemption place_of_headers(const struct comparison *files) {
  struct exemption place = {address_before_table(files->output), UINT64_MAX};
  vector_each (section, &files->input->sections) {
    uint64_t address = section->header.sh_addr;
    if (section->header.sh_flags & SHF_ALLOC && section->bytes.size &&
        address + section->bytes.size > place.start &&
        twin_address(files->input, files->output, address) == address)
      place.end = min_u64(place.end, address);
  }
  return place;
}

// What ends before any code need not stay executable.
static bool keeps_rights(const struct image *input, const Elf64_Phdr *old, const Elf64_Phdr *new) {
  if (new->p_flags == old->p_flags)
    return true;
  vector_each (section, &input->sections)
    if (section->header.sh_flags & SHF_EXECINSTR &&
        section->header.sh_addr < new->p_vaddr + new->p_memsz)
      return false;
  return new->p_type == PT_LOAD && (new->p_flags | PF_X) == old->p_flags;
}

// By one segment, or by several in a row.
static bool is_covered(const struct comparison *files, const Elf64_Phdr *segment) {
  uint64_t next = segment->p_vaddr;
  vector_each (other, &files->output->segments) {
    if (other->p_type != segment->p_type || !keeps_rights(files->input, segment, other) ||
        other->p_vaddr > next)
      continue;
    if (other->p_vaddr + other->p_memsz >= segment->p_vaddr + segment->p_memsz)
      return true;
    next = max_u64(next, other->p_vaddr + other->p_memsz);
  }
  return false;
}

static bool compare_segment(const struct comparison *files, const Elf64_Phdr *segment,
                            const exemption_vector *exempt) {
  uint32_t type = segment->p_type;
  bool stays = type == PT_LOAD || type == PT_TLS || type == PT_DYNAMIC || type == PT_GNU_RELRO ||
               type == PT_GNU_STACK;
  if (stays ? !is_covered(files, segment)
            : type != PT_NULL && !image_segment_of_type(files->output, type))
    return fail(files->error, "the segment at %#" PRIx64 " is missing or has other rights",
                segment->p_vaddr);
  if (type != PT_LOAD)
    return true;
  uint64_t next = segment->p_vaddr;
  uint64_t end = next + segment->p_filesz;
  vector_each (range, exempt) {
    uint64_t stop = min_u64(range->start, end);
    if (next < stop && !compare_range(files, next, next, stop - next))
      return false;
    next = max_u64(next, range->end);
  }
  return next >= end || compare_range(files, next, next, end - next);
}

static bool check_new_segments(const struct comparison *files) {
  if (files->output->segments.count > MOST_PROGRAM_HEADERS)
    return fail(files->error, "older kernels would not load so many program headers");
  uint64_t old_end = files->input->loaded_end;
  vector_each (segment, &files->output->segments)
    if (segment->p_type == PT_LOAD && segment->p_vaddr >= old_end && segment->p_flags & PF_W &&
        segment->p_flags & PF_X)
      return fail(files->error, "a new segment is both writable and executable");
  return true;
}

static bool exempt_stored_addends(const struct comparison *files, exemption_vector *exempt) {
  address_vector slots = {0};
  if (!check_need_of_relr(files) || !list_stored_addends(files, &slots))
    return false;
  vector_each (slot, &slots)
    vector_push(files->arena, exempt, {*slot, *slot + sizeof(uint64_t)});
  return true;
}

bool compare_loaded_bytes(const struct comparison *files) {
  const Elf64_Ehdr *before = &files->input->header;
  const Elf64_Ehdr *after = &files->output->header;
  if (memcmp(before, after, offsetof(Elf64_Ehdr, e_entry)) != 0 ||
      before->e_flags != after->e_flags ||
      (before->e_entry != after->e_entry && !starts_counting(files, after->e_entry)))
    return fail(files->error, "the ELF header changed");
  exemption_vector exempt = {0};
  uint64_t base = image_segment_of_type(files->input, PT_LOAD)->p_vaddr;
  vector_push(files->arena, &exempt, {base, base + sizeof *before});
  vector_push(files->arena, &exempt, place_of_headers(files));
  vector_each (section, &files->input->sections)
    if (section->header.sh_flags & SHF_ALLOC && !compare_section(files, section, &exempt))
      return false;
  if (!exempt_stored_addends(files, &exempt))
    return false;
  vector_sort(&exempt);
  vector_each (segment, &files->input->segments)
    if (!compare_segment(files, segment, &exempt))
      return false;
  return compare_dynamic(files) && check_new_segments(files) && check_header_before_table(files);
}
