// Tables that list instructions: sites to patch, or loads that may fault. An entry is a pointer, or
// a distance from itself or from the table's start. Since any number may seem to be a distance, a
// table must be a whole section, or be seen in use.
#include "worker/evidence/judge.h"

#include "worker/ir/target.h"

enum {
  HALF = sizeof(uint32_t),
  LONGEST_RECORD = 48,
  LONGEST_SWEEP = 1 << 14, // In bytes. Further into a function, no instruction is looked for.
};

enum encoding {
  FROM_ENTRY,
  FROM_TABLE,
  ABSOLUTE,
};

// One field of each record.
struct column {
  uint64_t table;
  uint64_t first;
  unsigned stride;
  unsigned width;
  enum encoding encoding;
};

bool find_previous_instruction(const struct input *input, uint64_t address,
                               struct instruction *previous) {
  const struct region *region = input_region_around(input, address);
  uint64_t at = region ? region->address : address;
  if (at == address)
    return false;
  if (address - at > LONGEST_SWEEP) {
    *previous = (struct instruction){0};
    return address % input->target->instruction_alignment == 0;
  }
  for (; at < address; at = end_of(previous))
    input_decode(input, at, previous);
  return at == address;
}

static uint64_t site_at(const struct judge *judge, const struct column *column, size_t record) {
  uint64_t entry = column->first + record * column->stride;
  uint64_t number = (uint64_t)number_at(judge->input, entry, column->width);
  if (column->encoding != ABSOLUTE)
    return number + (column->encoding == FROM_ENTRY ? entry : column->table);
  if (column->width == WORD)
    return slot_at(judge->slots, entry).pointer;
  return judge->input->image.position_independent ? 0 : number;
}

// How many records in a row lead to instructions. Code that is not known to be a function is not
// copied, and may have sites too.
static size_t count_sites(const struct judge *judge, const struct column *column, size_t most,
                          bool *any_inside) {
  for (size_t count = 0; count < most; count++) {
    uint64_t site = site_at(judge, column, count);
    const struct region *region = input_region_around(judge->input, site);
    struct instruction previous;
    if (!is_code_address(judge->input, site))
      return count;
    if (!region || region->address == site)
      continue;
    if (!find_previous_instruction(judge->input, site, &previous))
      return count;
    *any_inside = true;
  }
  return most;
}

static void find_sites(const struct judge *judge, const struct column *column, size_t count) {
  for (size_t record = 0; record < count; record++) {
    uint64_t site = site_at(judge, column, record);
    add_finding(judge, site, site + 1, SKIP_SITE_LISTED);
  }
}

// The layout is not known, so those that give the most sites are all believed.
void judge_distances(const struct judge *judge, uint64_t table, uint64_t entry, unsigned width) {
  size_t before = judge->findings->count;
  const struct section *section = image_section_at(&judge->input->image, entry);
  if (!section)
    return;
  uint64_t size = section->header.sh_addr + section->bytes.size - entry;
  size_t most = 1;
  for (unsigned stride = width; stride <= LONGEST_RECORD; stride += HALF) {
    for (enum encoding encoding = FROM_ENTRY; encoding <= FROM_TABLE; encoding++) {
      const struct column column = {table, entry, stride, width, encoding};
      bool any_inside = false;
      size_t count = count_sites(judge, &column, (size + stride - width) / stride, &any_inside);
      if (count > most)
        judge->findings->count = before;
      if (count >= most)
        find_sites(judge, &column, most = count);
    }
  }
}

// Returns whether a column leads to instructions throughout, and some lie inside functions.
static bool judge_columns(const struct judge *judge, const struct section *section, unsigned stride,
                          enum encoding encoding) {
  uint64_t table = section->header.sh_addr;
  size_t records = section->bytes.size / stride;
  size_t before = judge->findings->count;
  bool is_table = false;
  // The low half of a distance of 64 bits is that distance.
  unsigned widest = encoding == ABSOLUTE ? WORD : HALF;
  for (unsigned width = HALF; width <= widest; width *= 2) {
    for (unsigned field = 0; field + width <= stride; field += HALF) {
      const struct column column = {table, table + field, stride, width, encoding};
      bool any_inside = false;
      if (count_sites(judge, &column, records, &any_inside) < records)
        continue;
      find_sites(judge, &column, records);
      is_table |= any_inside;
    }
  }
  if (!is_table)
    judge->findings->count = before;
  return is_table;
}

// Compilers gather their switch tables, labels and numbers in these.
static bool is_mixed(const char *name) {
  static const char *const prefixes[] = {".rodata", ".lrodata", ".data",  ".ldata",
                                         ".tdata",  ".got",     ".interp"};
  for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
    size_t length = strlen(prefixes[i]);
    if (!strncmp(name, prefixes[i], length) &&
        (!name[length] || !strcmp(name + length, ".rel.ro") || !strcmp(name + length, ".plt")))
      return true;
  }
  return false;
}

void judge_section(const struct judge *judge, const struct section *section) {
  size_t size = section->bytes.size;
  if (is_mixed(section->name))
    return;
  bool is_table = false;
  for (unsigned stride = HALF; !is_table && stride <= min_u64(size, LONGEST_RECORD); stride += HALF)
    for (enum encoding encoding = FROM_ENTRY; size % stride == 0 && encoding <= ABSOLUTE;
         encoding++)
      is_table |= judge_columns(judge, section, stride, encoding);
}
