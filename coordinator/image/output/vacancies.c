// A table that is replaced leaves a vacancy in one of the input's read-only segments. What goes
// there costs no bytes in the file, and lies in pages that are mapped anyway.
#include <assert.h>

#include "common/elf/front.h"
#include "coordinator/image/output/layout.h"

static const Elf64_Phdr *segment_holding(const struct image *image, uint64_t address) {
  vector_each (segment, &image->segments)
    if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
      return segment;
  return NULL;
}

// Below it lie the program headers, and the room that is kept for more of them.
static uint64_t lowest_free_address(const struct room *room) {
  return room->base - room->growth + (room->is_beyond ? SMALLEST_PAGE : room->end);
}

static void join_neighbours(vacancy_vector *vacancies) {
  vector_sort(vacancies);
  size_t kept = 0;
  vector_each (next, vacancies) {
    struct vacancy *last = kept ? &vacancies->items[kept - 1] : NULL;
    if (last && last->end == next->address && last->segment == next->segment)
      last->end = next->end;
    else
      vacancies->items[kept++] = *next;
  }
  vacancies->count = kept;
}

static uint64_t offset_of(const struct output *output, const struct vacancy *vacancy) {
  const Elf64_Phdr *segment = vacancy->segment;
  assert(segment);
  return room_offset_of(&output->room, segment->p_offset + (vacancy->address - segment->p_vaddr));
}

void vacate(struct output *output, const struct section *section) {
  const Elf64_Phdr *segment = segment_holding(output->image, section->header.sh_addr);
  if (!segment || segment->p_flags & PF_W || !(segment->p_flags & PF_R) || is_description(section))
    return;
  struct vacancy vacancy = {
      max_u64(section->header.sh_addr, lowest_free_address(&output->room)),
      min_u64(end_with_padding(output->image, section), segment->p_vaddr + segment->p_filesz),
      segment};
  if (vacancy.address >= vacancy.end)
    return;
  vector_push(output->arena, &output->vacated, vacancy);
  vector_push(output->arena, &output->vacancies, vacancy);
  join_neighbours(&output->vacancies);
}

static uint64_t aligned_for(const struct chunk *chunk, uint64_t address) {
  uint64_t remainder = is_tied_to_table(chunk) ? old_address(chunk) : 0;
  return address + (remainder - address) % chunk->alignment;
}

static uint64_t start_for(const struct output *output, const struct vacancy *vacancy,
                          const struct chunk_group *group) {
  vector_each (chunk, group)
    if (!(*chunk)->replaces || !is_loader_table((*chunk)->replaces))
      return max_u64(vacancy->address, lowest_free_address(&output->room) + CLEARANCE_FOR_PATCHELF);
  return vacancy->address;
}

static bool holds(const struct output *output, const struct vacancy *vacancy,
                  const struct chunk_group *group) {
  uint64_t end = start_for(output, vacancy, group);
  vector_each (chunk, group)
    end = aligned_for(*chunk, end) + (*chunk)->size;
  return end <= vacancy->end;
}

static void fill(const struct output *output, struct vacancy *vacancy,
                 const struct chunk_group *group) {
  vacancy->address = start_for(output, vacancy, group);
  vector_each (member, group) {
    struct chunk *chunk = *member;
    chunk->address = vacancy->address = aligned_for(chunk, vacancy->address);
    chunk->offset = offset_of(output, vacancy);
    vacancy->address += chunk->size;
  }
}

bool place_at_home(struct output *output, const struct chunk_group *group) {
  const struct section *old = group->items[0]->replaces;
  if (!old || is_description(old))
    return false;
  // One that ends after the table begins is its own, if it has left any.
  vector_each (vacancy, &output->vacancies) {
    if (vacancy->end <= old->header.sh_addr)
      continue;
    if (vacancy->segment != segment_holding(output->image, old->header.sh_addr) ||
        !holds(output, vacancy, group))
      return false;
    fill(output, vacancy, group);
    return true;
  }
  return false;
}

// The smallest vacancy that will do leaves the most for later chunks.
void place_anywhere(struct output *output, const struct chunk_group *group) {
  const struct section *old = group->items[0]->replaces;
  struct vacancy *best = NULL;
  vector_each (vacancy, &output->vacancies)
    if (holds(output, vacancy, group) &&
        (!best || vacancy->end - vacancy->address < best->end - best->address))
      best = vacancy;
  if (best && !(old && is_description(old))) {
    fill(output, best, group);
    return;
  }
  vector_each (chunk, group)
    place_chunk(output, *chunk, aligned_for(*chunk, 0));
}

// GNU strip makes a file unloadable if one of its segments holds no section.
void cover_starts_of_segments(struct output *output) {
  vector_each (vacancy, &output->vacancies)
    if (vacancy->address == vacancy->segment->p_vaddr)
      vector_push(output->arena, &output->chunks,
                  {.name = ".bfarm.vacant",
                   .alignment = 1,
                   .size = vacancy->end - vacancy->address,
                   .address = vacancy->address,
                   .offset = offset_of(output, vacancy)});
}

bool clear_vacated(const struct output *output, int file, struct error *error) {
  static const uint8_t zeros[16 << 10];
  vector_each (vacancy, &output->vacated) {
    uint64_t size = vacancy->end - vacancy->address;
    for (uint64_t done = 0; done < size; done += sizeof zeros)
      if (!file_write_at(file, offset_of(output, vacancy) + done,
                         (struct bytes){zeros, min_u64(size - done, sizeof zeros)}, error))
        return false;
  }
  return true;
}
