// Finds the code of an image. Nearly every function has an FDE, even in a stripped file, and
// symbols add the hand-written ones that do not.
#include "worker/ir/input.h"

#include "worker/ir/target.h"

#define LARGEST_FUNCTION ((uint64_t)16 << 20)

enum {
  LONGEST_STUB = 64,
};

static void add_region(struct input *input, region_vector *regions, uint64_t address, uint64_t size,
                       enum skip_reason skip) {
  const struct code_range *code = input_code_at(input, address);
  if (!code || code->is_plt || !size || address % input->target->instruction_alignment)
    return;
  if (size > code->end - address) {
    size = code->end - address;
    skip = SKIP_OVERLAPS;
  }
  if (size > LARGEST_FUNCTION)
    skip = SKIP_TOO_LARGE;
  vector_push(&input->arena, regions, {address, (uint32_t)min_u64(size, UINT32_MAX), skip});
}

// Which of two overlapping records an unwinder finds is a matter of chance, so they become one
// region that is left alone. Aliases among symbols are harmless.
static void merge_overlaps(region_vector *regions, bool allow_aliases) {
  vector_sort(regions);
  size_t kept = 0;
  vector_each (region, regions) {
    struct region *last = kept ? &regions->items[kept - 1] : NULL;
    if (!last || last->address + last->size <= region->address) {
      regions->items[kept++] = *region;
    } else if (!allow_aliases || region->address + region->size > last->address + last->size) {
      uint64_t size = max_u64(last->size, region->address + region->size - last->address);
      last->size = (uint32_t)min_u64(size, UINT32_MAX);
      last->skip = SKIP_OVERLAPS;
    }
  }
  regions->count = kept;
}

static bool overlaps_any(const region_vector *regions, uint64_t address, uint64_t size) {
  size_t next = vector_lower_bound(regions, address);
  return region_at(regions, address) != NO_INDEX ||
         (next < regions->count && regions->items[next].address - address < size);
}

// A page of stubs is mapped again from the file, next to the data that each stub reads. The last
// stub may lack its padding.
static bool fills_pages(const struct symbol *symbol) {
  return symbol->address % SMALLEST_PAGE == 0 &&
         align_up(symbol->size, LONGEST_STUB) % SMALLEST_PAGE == 0;
}

static bool add_symbols(struct input *input, uint32_t table, region_vector *regions,
                        struct error *error) {
  struct arena scratch = {0};
  symbol_vector symbols = {0};
  bool read = image_symbols(&input->image, table, &scratch, &symbols, error);
  vector_each (symbol, &symbols)
    if (read && symbol->type == STT_FUNC && symbol->section != SHN_UNDEF &&
        !overlaps_any(&input->regions, symbol->address, symbol->size))
      add_region(input, regions, symbol->address, symbol->size,
                 fills_pages(symbol) ? SKIP_WHOLE_PAGES : SKIP_NONE);
  arena_release(&scratch);
  return read;
}

bool input_find_regions(struct input *input, struct error *error) {
  if (input->has_regions)
    return true;
  if (!input->target)
    return fail(error, "its architecture is not supported");
  if (!frames_read(&input->image, &input->arena, &input->frames, error))
    return false;
  input->regions.count = 0;
  vector_reserve(&input->arena, &input->regions, input->frames.fdes.count);
  vector_each (fde, &input->frames.fdes)
    add_region(input, &input->regions, fde->address, fde->size,
               input->frames.cies.items[fde->cie].is_signal_frame ? SKIP_SIGNAL_FRAME : SKIP_NONE);
  merge_overlaps(&input->regions, false);

  region_vector named = {0};
  if (!add_symbols(input, SHT_SYMTAB, &named, error) ||
      !add_symbols(input, SHT_DYNSYM, &named, error))
    return false;
  merge_overlaps(&named, true);
  vector_append(&input->arena, &input->regions, named.items, named.count);
  vector_sort(&input->regions);
  input->region_directory = vector_directory(&input->arena, &input->regions);
  vector_each (range, &input->code)
    range->is_data &= !overlaps_any(&input->regions, range->start, range->end - range->start);
  input->has_regions = true;
  return true;
}
