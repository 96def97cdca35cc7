#include "worker/survey/gaps.h"

struct gap_reader gap_after(struct input *input, size_t index) {
  const struct region *region = &input->regions.items[index];
  return (struct gap_reader){input, region->address + region->size,
                             index + 1 < input->regions.count ? region[1].address : UINT64_MAX};
}

bool gap_read_bytes(struct gap_reader *reader, struct bytes *code, uint64_t *address) {
  const struct input *input = reader->input;
  size_t after = vector_lower_bound(&input->code, reader->next + 1);
  for (size_t i = after ? after - 1 : 0; i < input->code.count; i++) {
    const struct code_range *range = &input->code.items[i];
    uint64_t first = max_u64(reader->next, range->start);
    if (first >= reader->end)
      break;
    if (first >= range->end || range->is_plt)
      continue;
    reader->next = min_u64(reader->end, range->end);
    *code = (struct bytes){range->bytes + (first - range->start), reader->next - first};
    *address = first;
    return true;
  }
  return false;
}

bool gap_read_piece(struct gap_reader *reader, struct instruction *room,
                    struct scanned_region *piece) {
  struct bytes code;
  uint64_t address = 0;
  *piece = (struct scanned_region){reader->input, .instructions = room};
  while (!piece->count && gap_read_bytes(reader, &code, &address)) {
    for (size_t done = 0; done < code.size;) {
      struct instruction *next = &room[piece->count];
      reader->input->target->decode((struct bytes){code.data + done, code.size - done},
                                    address + done, next);
      if (!piece->count)
        piece->code = code.data + done;
      done += next->size;
      piece->count += piece->count || (next->kind != KIND_NOP && next->kind != KIND_TRAP);
      if (next->kind == KIND_RETURN || piece->count == LONGEST_GAP_PIECE) {
        reader->next = end_of(next);
        return true;
      }
    }
  }
  return piece->count;
}
